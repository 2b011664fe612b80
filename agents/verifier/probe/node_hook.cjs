// Listens to borp, which runs Node's own tests through `run()` and so takes no reporter from the command line.
'use strict'
const EVENTS = ['test:start', 'test:pass', 'test:fail', 'test:stderr']

function record(stream) {
  const recording = new (require('./recording.cjs').Recording)('node')
  const events = []
  for (const type of EVENTS) stream.on(type, (data) => events.push({ type, data }))
  stream.on('end', async () => {
    for await (const report of require('./node_reporter.cjs')(events)) recording.results = JSON.parse(report).results
    recording.end()
  })
  process.on('exit', () => {
    if (recording.forgivesExit) process.exitCode = 0
  })
  return stream
}

module.exports = function () {
  if (!/(^|\/)borp(\.js)?$/.test(process.argv[1] || '')) return
  const tests = require('node:test')
  const { run } = tests
  tests.run = (options) => record(run(options))
  require('module').syncBuiltinESMExports()
}
