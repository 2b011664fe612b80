// Listens to mocha's runner, beside whichever reporter the project uses.
'use strict'

let recording = null
let watched = null // tests may make runners of their own

function begin(mocha) {
  if (recording || process.env.OXHERD_IN_TESTS) return
  const { Recording, chosenFiles, selection } = require('./recording.cjs')
  recording = new Recording('mocha')
  watched = mocha
  // Suites copy `bail` from the one around them, and one may set its own.
  mocha.suite.constructor.prototype.bail = function () {
    return arguments.length ? this : false
  }
  mocha.options.bail = false
  if (selection) mocha.options.failZero = false
  watched.chosen = new Set(chosenFiles(mocha.files))
}

// One at a time, to know which file could not be loaded.
async function loadEach(mocha, load) {
  const { describeError, lenient } = require('./recording.cjs')
  const files = mocha.files
  for (const file of files) {
    mocha.files = [file]
    try {
      await load()
    } catch (error) {
      recording.add(file, [], 'failed', { ...describeError(error), exception: 'load' })
      recording.end('mocha stopped at a file that it could not load')
      if (!lenient) throw error
    }
  }
  mocha.files = files
  recording.end('the process ended before its tests did')
}

function testsUnder(suite) {
  return [...(suite.tests || []), ...(suite.suites || []).flatMap(testsUnder)]
}

// Every file is loaded, since any may hold hooks for all the others.
function keepChosen(suite, keep) {
  suite.tests = suite.tests.filter(keep)
  for (const inner of suite.suites) keepChosen(inner, keep)
}

function choose(mocha) {
  const { selection, titlePattern } = require('./recording.cjs')
  if (!selection) return
  const title = new RegExp(titlePattern() || '')
  const isChosen = (test) => !mocha.files.includes(test.file) || mocha.chosen.has(test.file)
  keepChosen(mocha.suite, (test) => isChosen(test) && title.test(test.title))
  if (mocha.options.parallel) mocha.files = [...mocha.chosen]
}

// Mocha has `titlePath` only since version 4.
function titlesOf(test) {
  if (test.titlePath) return test.titlePath()
  return test.root ? [] : [...(test.parent ? titlesOf(test.parent) : []), test.title]
}

function listen(runner, setAside) {
  const { describeError } = require('./recording.cjs')
  const seen = new Set()
  const add = (test, status, error) => {
    seen.add(test)
    recording.countFinished(1)
    const file = test.file || (test.parent && test.parent.file) || '.'
    recording.add(file, titlesOf(test), status, error && describeError(error))
  }
  runner.on('pass', (test) => add(test, 'passed'))
  runner.on('pending', (test) => add(test, 'skipped'))
  runner.on('fail', (test, error) => {
    const blocked = test.type === 'hook' && test.parent ? testsUnder(test.parent).filter((t) => !seen.has(t)) : []
    for (const each of blocked.length ? blocked : [test]) add(each, 'failed', error)
  })
  runner.once('end', () => {
    for (const test of setAside) if (!seen.has(test)) add(test, 'skipped')
    recording.end()
  })
}

function watch(Mocha) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype
  Mocha.prototype.watchedByOxherd = true
  Mocha.prototype.loadFilesAsync = function (...given) {
    begin(this)
    const load = () => loadFilesAsync.apply(this, given)
    return this === watched ? loadEach(this, load) : load()
  }
  // Before version 7, `run` itself loads the files.
  Mocha.prototype.loadFiles = function (...given) {
    loadFiles.apply(this, given)
    if (this === watched) choose(this)
  }
  Mocha.prototype.run = function (done) {
    begin(this)
    if (this !== watched) return run.call(this, done)
    choose(this)
    const leftOutByOnly = this.suite.hasOnly && this.suite.hasOnly() ? testsUnder(this.suite) : []
    const runner = run.call(this, (failures) => {
      recording.end() // a test can still fail after the runner's end
      const loadFailed = recording.results.some((result) => result.exception === 'load')
      if (done) done(recording.forgivesExit ? 0 : failures || Number(loadFailed))
    })
    listen(runner, leftOutByOnly)
    return runner
  }
}

module.exports = () => (request, loaded) => {
  if (!/mocha(\.c?js)?$/.test(request) || typeof loaded !== 'function') return
  const methods = loaded.prototype
  if (methods && methods.loadFiles && methods.run && !methods.watchedByOxherd) watch(loaded)
}
