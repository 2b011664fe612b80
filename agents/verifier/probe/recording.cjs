// What the hooks of the JavaScript runners share: the choice of tests, and the report.
'use strict'
const fs = require('fs')
const path = require('path')

const { openSync, writeSync } = fs // tests may replace them with mocks
const exchange = path.dirname(__dirname)
const root = fs.readFileSync(path.join(exchange, 'root'), 'utf8').slice(0, -1)
// Exit 0 despite failing tests, so that whatever follows the runner gets its turn. The report still tells.
const lenient = fs.existsSync(path.join(__dirname, 'lenient'))
const choice = path.join(__dirname, 'selection.json')
const selection = fs.existsSync(choice) ? JSON.parse(fs.readFileSync(choice, 'utf8')) : null

const started = process.cwd() // a test may move elsewhere
const fromRoot = (file) => path.relative(root, path.resolve(started, file))

function isChosenFile(file) {
  return !selection || selection.shards > 1 || fromRoot(file) in selection.files
}

function chosenFiles(files) {
  if (!selection || selection.shards === 1) return files.filter(isChosenFile)
  return [...files].sort().filter((_, index) => index % selection.shards === selection.shard)
}

// A pattern for the full titles of the chosen tests, unless a whole file is chosen.
function titlePattern() {
  const chosen = selection ? Object.values(selection.files) : []
  if (!chosen.length || chosen.includes(null)) return undefined
  const titles = chosen.flat().map((parts) => parts[parts.length - 1].replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&'))
  return `(${titles.join('|')})\\s*$`
}

function describeError(error) {
  if (!error || typeof error !== 'object') return { exception: 'Error', text: String(error) }
  const frames = String(error.stack || '').split('\n').filter((line) => /^\s+at /.test(line))
  const lines = [`${error.name || 'Error'}: ${error.message}`, error.diff, ...frames]
  return { exception: error.name || 'Error', text: lines.filter(Boolean).join('\n') }
}

let progress = 0
function countFinished(tests) {
  progress = progress || openSync(path.join(exchange, 'progress-node'), 'a')
  writeSync(progress, '.'.repeat(tests))
}

function resultOf(file, titles, status, failure) {
  return { file: fromRoot(file), titles, status, ...failure }
}

class Recording {
  constructor(runner) {
    this.results = []
    this.file = path.join(exchange, `${runner}-${require('crypto').randomBytes(8).toString('hex')}`)
    this.end('the process ended before its tests did')
    this.countFinished = countFinished
    process.env.OXHERD_IN_TESTS = '1'
    if (process.env.PYTEST_ADDOPTS) {
      process.env.PYTEST_ADDOPTS = process.env.PYTEST_ADDOPTS.replace(`--junitxml=${exchange}/pytest.xml`, '')
    }
  }

  add(file, titles, status, failure) {
    this.results.push(resultOf(file, titles, status, failure))
  }

  get forgivesExit() {
    return lenient && this.results.some((result) => result.status === 'failed')
  }

  end(unfinished = '') {
    fs.writeFileSync(this.file, JSON.stringify({ unfinished, results: this.results }))
  }
}

module.exports = { Recording, chosenFiles, countFinished, describeError, isChosenFile, lenient, resultOf, selection, titlePattern }
