const recording = globalThis[Symbol.for('oxherd.recording')]

function failureOf(errors, exception) {
  const texts = errors.map((error) => {
    const frames = String(error.stack || '').split('\n').filter((line) => /^\s+at /.test(line))
    return [`${error.name || 'Error'}: ${error.message}`, error.diff, ...frames].filter(Boolean).join('\n')
  })
  const first = errors[0] || {}
  const compared = 'expected' in first || /^(Snapshot|expect)/.test(first.message)
  return { exception: exception || (compared ? '' : first.name), text: texts.join('\n') }
}

const errorsOf = (task) => (task.result && task.result.errors) || []

// A hook that fails keeps the tests beneath it from running, and vitest calls them skipped.
function record(file, task, titles, errorsAbove) {
  if (task.tasks) {
    const errors = [...errorsAbove, ...errorsOf(task)]
    const earlier = recording.results.length
    for (const inner of task.tasks) record(file, inner, [...titles, inner.name], errors)
    const explained = recording.results.slice(earlier).some((result) => result.status === 'failed')
    if (errorsOf(task).length && !explained) {
      recording.add(file, titles, 'failed', failureOf(errorsOf(task), !titles.length && !task.tasks.length && 'load'))
    }
    return
  }
  const state = task.result && task.result.state
  if (state === 'pass') recording.add(file, titles, task.fails ? 'xfailed' : 'passed')
  else if (state === 'fail') recording.add(file, titles, 'failed', failureOf(errorsOf(task)))
  else if (errorsAbove.length) recording.add(file, titles, 'failed', failureOf(errorsAbove))
  else if (state === 'run') recording.add(file, titles, 'failed', { exception: 'Exit', text: 'It never ended.' })
  else recording.add(file, titles, 'skipped')
}

export default class Reporter {
  onTestCaseResult() {
    recording.countFinished(1)
  }

  // Vitest 4 calls only this one, and versions before 3 only the next.
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((each) => each.task), errors)
  }

  onFinished(files = [], errors = []) {
    recording.results = []
    for (const file of files) record(file.filepath, file, [], [])
    for (const error of errors) {
      const failure = failureOf([error], error.name || 'Error')
      recording.add(error.VITEST_TEST_PATH || '.', ['unhandled error'], 'failed', failure)
    }
    recording.end()
  }
}
