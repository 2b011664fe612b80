// Notes which of the wanted lines run, from V8's own block counters. Node loads it with --require.
// No code is rewritten. Where a runner has transformed a file, its source map leads back to the lines.
'use strict'
const { readFileSync, writeFileSync } = require('fs')
const { dirname, join, resolve } = require('path')
const { fileURLToPath } = require('url')
const { SourceMap } = require('module')
const { parse, stringify } = JSON

const RUNS_NO_TESTS = /[/](npm|npx|npm-cli|npx-cli|npm-prefix|yarn|pnpm|corepack|tsc|eslint|prettier)([.][cm]?js)?$/
const DRIVES_A_BROWSER = /node_modules[/](@?playwright|puppeteer|karma|cypress|selenium|webdriver|@vitest[/]browser)/
const exchange = dirname(dirname(__dirname))

function pathOf (url) {
  return url.startsWith('file:') ? fileURLToPath(url) : url.replace(/[?].*/, '')
}

const texts = new Map()
function linesIn (path) {
  if (!texts.has(path)) texts.set(path, readFileSync(path, 'utf8').split('\n'))
  return texts.get(path)
}

function readMap (path, source) {
  const start = source.lastIndexOf('//# sourceMappingURL=')
  if (start < 0) return null
  const url = /=(\S*)/.exec(source.slice(start))[1]
  if (url.startsWith('data:')) {
    return { folder: dirname(path), map: parse(Buffer.from(url.slice(url.indexOf(',') + 1), 'base64').toString()) }
  }
  const file = resolve(dirname(path), url)
  return { folder: dirname(file), map: parse(readFileSync(file, 'utf8')) }
}

// Calls `visit` for the start of each word in a script, with its place in the original.
function eachWord (path, source, mapping, visit) {
  const map = mapping && new SourceMap(mapping.map)
  let offset = 0
  source.split('\n').forEach((text, line) => {
    for (const word of text.matchAll(/[\w$]+|['"`(]/g)) {
      if (!map) {
        visit(path, line + 1, word.index, offset + word.index, word[0])
        continue
      }
      const entry = map.findEntry(line, word.index)
      if (entry.generatedLine === line && entry.originalSource) {
        const original = resolve(mapping.folder, mapping.map.sourceRoot || '', pathOf(entry.originalSource))
        visit(original, entry.originalLine + 1, entry.originalColumn, offset + word.index, word[0])
      }
    }
    offset += text.length + 1
  })
}

function innermost (ranges, offset) {
  let found = null
  for (const range of ranges) {
    const inside = range.startOffset <= offset && offset < range.endOffset
    if (inside && (!found || range.endOffset - range.startOffset <= found.endOffset - found.startOffset)) found = range
  }
  return found
}

// A line has run if some of it has, and no function on it was left uncalled.
function linesOf (script, path, source, mapping, wanted) {
  const blocks = script.functions.flatMap(one => one.ranges)
  const functions = script.functions.map(one => one.ranges[0])
  const lines = new Map()
  eachWord(path, source, mapping, (original, line, column, offset, word) => {
    const block = wanted.get(original)?.has(line) && innermost(blocks, offset)
    if (!block) return
    // A compiler's own helpers are mapped to the file's start, or to the export that they serve.
    const isWritten = !mapping || linesIn(original)[line - 1]?.startsWith(word, column)
    if (!isWritten && line === 1 && column === 0) return
    const key = `${line} ${original}`
    const seen = lines.get(key) || { ran: false, uncalled: false }
    seen.ran ||= block.count > 0
    seen.uncalled ||= isWritten && innermost(functions, offset).count === 0
    lines.set(key, seen)
  })
  return [...lines].map(([key, seen]) => [key, seen.ran && !seen.uncalled])
}

function report (ask) {
  const root = readFileSync(join(exchange, 'ran-root'), 'utf8').replace(/\n$/, '/')
  const files = Object.entries(parse(readFileSync(join(__dirname, 'wanted'), 'utf8')))
  const wanted = new Map(files.map(([path, lines]) => [root + path, new Set(lines)]))
  const result = { lines: {}, loaded: [], unmapped: [], whole: true }
  let debugging = false
  for (const script of ask('Profiler.takePreciseCoverage').result) {
    const path = pathOf(script.url)
    if (DRIVES_A_BROWSER.test(path)) result.whole = false
    if (!path.startsWith(root) || path.includes('/node_modules/') || /[.]timestamp-/.test(path)) continue
    const onDisk = readFileSync(path, 'utf8')
    let source = onDisk
    if (wanted.has(path) && script.functions[0].ranges[0].endOffset !== onDisk.length) {
      debugging ||= Boolean(ask('Debugger.enable'))
      source = ask('Debugger.getScriptSource', { scriptId: script.scriptId }).scriptSource
    }
    const asWritten = source.replace(/^\uFEFF/, '') === onDisk.replace(/^\uFEFF/, '')
    const mapping = wanted.has(path) && asWritten ? null : readMap(path, source)
    if (!mapping && !asWritten) result.whole = false
    if (!mapping) result.unmapped.push(path.slice(root.length))
    if (!mapping && !(asWritten && wanted.has(path))) continue
    result.loaded.push(path.slice(root.length))
    for (const [key, ran] of linesOf(script, path, source, mapping, wanted)) {
      result.lines[key.replace(root, '')] ||= ran
    }
  }
  return result
}

// A child that is given an environment without this file may run wanted lines unseen.
function watchChildren () {
  const children = require('child_process')
  const watch = (owner, name) => {
    const start = owner[name]
    owner[name] = function (...given) {
      const environment = given.find(one => one?.env)?.env ?? process.env
      if (!String(environment.NODE_OPTIONS).includes(__dirname)) writeFileSync(join(exchange, 'ran-node-unseen'), '')
      return start.apply(this, given)
    }
  }
  watch(children.ChildProcess.prototype, 'spawn')
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) watch(children, name)
}

function trace () {
  // The file stays empty, which means "not seen", unless this thread ends in good order.
  const output = join(exchange, `ran-node-${process.pid}-${require('worker_threads').threadId}`)
  writeFileSync(output, '')
  // Reading the counters resets them, so a project that reads them itself keeps them.
  if (process.env.NODE_V8_COVERAGE || process.execArgv.includes('--experimental-test-coverage')) return
  const { Session } = require('inspector')
  const session = new Session()
  const post = Session.prototype.post
  let reading = true
  Session.prototype.post = function (method, ...rest) {
    if (String(method).includes('PreciseCoverage')) reading = false
    return post.call(this, method, ...rest)
  }
  const ask = (method, parameters) => {
    let answer
    post.call(session, method, parameters, (_error, result) => { answer = result })
    return answer
  }
  const finish = () => {
    try {
      if (reading) writeFileSync(output, stringify(report(ask)))
    } catch {}
    reading = false
    session.disconnect()
  }
  watchChildren()
  session.connect()
  ask('Profiler.enable')
  ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true })
  // Mocha and others run their tests or their last hooks before they exit, so this comes after every listener.
  const emit = process.emit
  process.emit = function (event, ...rest) {
    try {
      return emit.call(this, event, ...rest)
    } finally {
      if (event === 'exit') finish()
    }
  }
  // Vitest ends its workers with a signal.
  if (/node_modules[/](tinypool|vitest[/]dist[/]workers)[/]/.test(process.argv[1])) {
    const kill = process.kill.bind(process)
    process.once('SIGTERM', () => {
      finish()
      kill(process.pid, 'SIGTERM')
    })
  }
}

function mayRunTests () {
  const { workerData } = require('worker_threads')
  const onlyCompiles = workerData?.esbuildVersion || workerData?.lock instanceof SharedArrayBuffer
  const onlyStartsOthers = process.execArgv.includes('--test') && !/isolation.none/.test(process.execArgv.join(' '))
  return !onlyCompiles && !onlyStartsOthers && !RUNS_NO_TESTS.test(process.argv[1])
}

try {
  if (mayRunTests()) trace()
} catch {}
