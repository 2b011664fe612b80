// Notes which of the wanted lines run, from V8's own block counters. Node loads it with --require.
// No code is rewritten. Where a runner has transformed a file, its source map leads back to the lines.
'use strict'
const { readFileSync, unlinkSync, writeFileSync } = require('fs')
const { dirname, join, resolve } = require('path')
const { fileURLToPath } = require('url')
const { SourceMap } = require('module')
const { parse, stringify } = JSON

const RUNS_NO_TESTS = /[/](npm|npx|npm-cli|npx-cli|npm-prefix|yarn|pnpm|corepack|tsc|eslint|prettier)([.][cm]?js)?$/
const DRIVES_A_BROWSER = /node_modules[/](@?playwright|puppeteer|karma|cypress|selenium|webdriver|@vitest[/]browser)/
const VITEST_WORKER = /node_modules[/](tinypool|vitest[/]dist[/]workers)[/]/
const exchange = dirname(dirname(__dirname))

function pathOf (url) {
  return url.startsWith('file:') ? fileURLToPath(url) : url.replace(/[?].*/, '')
}

const texts = new Map()
function textOf (path) {
  if (!texts.has(path)) texts.set(path, readFileSync(path, 'utf8'))
  return texts.get(path)
}

const rows = new Map()
function linesIn (path) {
  if (!rows.has(path)) rows.set(path, textOf(path).split('\n'))
  return rows.get(path)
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

// The words of a script that stand on wanted lines.
function wantedWords (path, source, mapping, wanted) {
  const words = []
  eachWord(path, source, mapping, (original, line, column, offset, word) => {
    if (!wanted.get(original)?.has(line)) return
    // A compiler's own helpers are mapped to the file's start, or to the export that they serve.
    const isWritten = !mapping || linesIn(original)[line - 1]?.startsWith(word, column)
    if (isWritten || line !== 1 || column !== 0) words.push({ key: `${line} ${original}`, offset, isWritten })
  })
  return words
}

// Jest loads a file anew for each file of tests, so the same text comes many times.
const readings = new Map()
function readingOf (path, source, wanted) {
  if (readings.get(path)?.source !== source) {
    const asWritten = source.replace(/^\uFEFF/, '') === textOf(path).replace(/^\uFEFF/, '')
    const mapping = wanted.has(path) && asWritten ? null : readMap(path, source)
    const words = mapping || (asWritten && wanted.has(path)) ? wantedWords(path, source, mapping, wanted) : null
    readings.set(path, { source, asWritten, isMapped: Boolean(mapping), words })
  }
  return readings.get(path)
}

// A line has run if some of it has, and no function on it was left uncalled.
function linesOf (script, words) {
  const blocks = script.functions.flatMap(one => one.ranges)
  const functions = script.functions.map(one => one.ranges[0])
  const lines = new Map()
  for (const { key, offset, isWritten } of words) {
    const block = innermost(blocks, offset)
    if (!block) continue
    const seen = lines.get(key) || { ran: false, uncalled: false }
    seen.ran ||= block.count > 0
    seen.uncalled ||= isWritten && innermost(functions, offset).count === 0
    lines.set(key, seen)
  }
  return [...lines].map(([key, seen]) => [key, seen.ran && !seen.uncalled])
}

// What jest or vitest ran for each file. Asking the debugger instead makes it read every script that was ever loaded.
const evaluated = new Map()
function watchEvaluations () {
  const vm = require('vm')
  const note = given => {
    const name = given[given.length - 1]?.filename
    if (typeof name === 'string' && !name.includes('/node_modules/')) evaluated.set(name.replace('file://', ''), given[0])
    return given
  }
  const watcher = {
    apply: (original, owner, given) => Reflect.apply(original, owner, note(given)),
    construct: (original, given, made) => Reflect.construct(original, note(given), made)
  }
  for (const name of ['runInThisContext', 'compileFunction', 'Script']) vm[name] = new Proxy(vm[name], watcher)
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
    let source = textOf(path)
    const length = script.functions[0].ranges[0].endOffset
    if (wanted.has(path) && evaluated.get(path)?.length === length) {
      source = evaluated.get(path)
    } else if (wanted.has(path) && length !== source.length) {
      debugging ||= Boolean(ask('Debugger.enable'))
      source = ask('Debugger.getScriptSource', { scriptId: script.scriptId }).scriptSource
    }
    const { asWritten, isMapped, words } = readingOf(path, source, wanted)
    if (!isMapped && !asWritten) result.whole = false
    if (!isMapped) result.unmapped.push(path.slice(root.length))
    if (!words) continue
    result.loaded.push(path.slice(root.length))
    for (const [key, ran] of linesOf(script, words)) {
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
  const { threadId, workerData } = require('worker_threads')
  // The file stays empty, which means "not seen", unless this thread ends in good order.
  const output = join(exchange, `ran-node-${process.pid}-${threadId}`)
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
  const save = file => {
    try {
      writeFileSync(file, '')
      if (reading) writeFileSync(file, stringify(report(ask)))
    } catch {}
  }
  const finish = () => {
    if (reading) save(output)
    reading = false
    session.disconnect()
  }
  watchChildren()
  watchEvaluations()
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
  if (VITEST_WORKER.test(process.argv[1])) beforeSignal(finish)
  const isThreadOfTinypool = typeof workerData?.[0]?.workerId === 'number'
  if (isThreadOfTinypool) {
    unlinkSync(output)
    afterEachTask(task => save(`${output}-${task}`))
  }
}

// Vitest ends a worker that is a process with a signal.
function beforeSignal (finish) {
  const kill = process.kill.bind(process)
  process.once('SIGTERM', () => {
    finish()
    kill(process.pid, 'SIGTERM')
  })
}

// One that is a thread gets no warning, so it reports whenever it answers its pool.
function afterEachTask (save) {
  const { prototype } = require('worker_threads').MessagePort
  const post = prototype.postMessage
  prototype.postMessage = function (message, ...rest) {
    if (typeof message?.taskId === 'number' && 'result' in message) save(message.taskId)
    return post.call(this, message, ...rest)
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
