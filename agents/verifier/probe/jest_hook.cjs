// Every way of starting jest, such as react-scripts, ends in `runCLI`, which returns all the results.
'use strict'
const path = require('path')

const STATUSES = { passed: 'passed', failed: 'failed' }
const RUNS_NO_TESTS = ['listTests', 'showConfig', 'clearCache']

function record(recording, suite) {
  const { describeError } = require('./recording.cjs')
  for (const test of suite.testResults) {
    const text = test.failureMessages.join('\n')
    const named = /^(\w*Error)\b/.exec(text)
    const details = (test.failureDetails || [])[0]
    const fromMatcher = (details && details.matcherResult) || /^(Error: )?(\S*expect\S*\(|assert)/.test(text)
    const exception = fromMatcher || !named ? '' : named[1]
    const titles = [...test.ancestorTitles, test.title]
    recording.add(suite.testFilePath, titles, STATUSES[test.status] || 'skipped', { exception, text })
  }
  if (suite.testExecError) {
    const text = suite.failureMessage || describeError(suite.testExecError).text
    recording.add(suite.testFilePath, [], 'failed', { exception: suite.testResults.length ? 'Error' : 'load', text })
  }
}

async function recordedRun(runCLI, argv, projects) {
  if (process.env.OXHERD_IN_TESTS || RUNS_NO_TESTS.some((option) => argv[option])) return runCLI(argv, projects)
  const { Recording, selection, titlePattern } = require('./recording.cjs')
  const recording = new Recording('jest')
  const options = { ...argv, bail: 0 }
  if (selection) {
    options.filter = argv.filter || path.join(__dirname, 'jest_filter.cjs')
    options.testNamePattern = argv.testNamePattern || titlePattern()
    options.passWithNoTests = true
    options.coverageThreshold = '{}'
  }
  const outcome = await runCLI(options, projects)
  for (const suite of outcome.results.testResults) record(recording, suite)
  recording.end(outcome.results.wasInterrupted ? 'jest was interrupted' : '')
  if (recording.forgivesExit) outcome.results.success = true
  return outcome
}

function countFiles(reporter) {
  const testFinished = reporter.testFinished
  reporter.countedByOxherd = true
  reporter.testFinished = function (config, suite, ...rest) {
    require('./recording.cjs').countFinished(suite.testResults.length)
    return testFinished.call(this, config, suite, ...rest)
  }
}

module.exports = () => (request, loaded) => {
  const reporter = request === '@jest/reporters' && loaded.DefaultReporter && loaded.DefaultReporter.prototype
  if (reporter && reporter.testFinished && !reporter.countedByOxherd) countFiles(reporter)
  if (request !== '@jest/core' || !loaded.runCLI) return undefined
  const runCLI = (argv, projects) => recordedRun(loaded.runCLI, argv, projects)
  return Object.create(loaded, { runCLI: { value: runCLI, enumerable: true } })
}
