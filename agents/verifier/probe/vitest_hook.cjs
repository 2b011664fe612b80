// Adds a reporter, and the choice of tests, to vitest's command line.
'use strict'
const fs = require('fs')
const path = require('path')

const RUNS_NO_TESTS = /^(list|bench|init|complete|-h|--help|-v|--version|--merge-?[rR]eports.*)$/

function withoutBail(words) {
  return words.filter((word, index) => !/^--bail(=|$)/.test(word) && !(words[index - 1] === '--bail' && /^\d+$/.test(word)))
}

// `--bail` came with vitest 0.31, and earlier versions reject options that they do not know.
function knowsBail() {
  const manifest = path.join(path.dirname(fs.realpathSync(process.argv[1])), 'package.json')
  if (!fs.existsSync(manifest)) return true
  const [major, minor] = String(require(manifest).version).split('.').map(Number)
  return !(major === 0 && minor < 31)
}

function choosing(words) {
  const { selection, titlePattern } = require('./recording.cjs')
  const has = (option) => words.some((word) => option.test(word))
  if (!selection) return []
  const added = has(/^--pass-?[wW]ith/) ? [] : ['--passWithNoTests=true']
  if (selection.shards > 1) return has(/^--shard/) ? added : [...added, `--shard=${selection.shard + 1}/${selection.shards}`]
  if (titlePattern() && !has(/^(-t|--test-?[nN]ame)/)) added.push(`--testNamePattern=${titlePattern()}`)
  const root = fs.readFileSync(path.join(__dirname, '..', 'root'), 'utf8').slice(0, -1)
  return [...added, ...Object.keys(selection.files).map((file) => path.join(root, file))]
}

module.exports = () => {
  const given = process.argv.slice(2)
  if (!/[/]vitest(\.m?js)?$/.test(process.argv[1] || '') || given.some((word) => RUNS_NO_TESTS.test(word))) return
  const { Recording } = require('./recording.cjs')
  const recording = new Recording('vitest')
  globalThis[Symbol.for('oxherd.recording')] = recording
  const added = [`--reporter=${path.join(__dirname, 'vitest_reporter.mjs')}`, ...choosing(given)]
  if (knowsBail()) added.splice(1, 0, '--bail=0')
  if (!given.some((word) => word.startsWith('--reporter'))) added.unshift('--reporter=default')
  const words = withoutBail(given)
  words.splice(words.includes('--') ? words.indexOf('--') : words.length, 0, ...added)
  process.argv.splice(2, given.length, ...words)
  process.on('exit', () => {
    if (recording.forgivesExit) process.exitCode = 0
  })
}
