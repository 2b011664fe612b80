// A reporter for `node --test`. A parent counts only when it fails and none of its children does.
'use strict'
const path = require('path')
const { fileURLToPath } = require('url')
const { countFinished, describeError, isChosenFile, resultOf } = require('./recording.cjs')

function statusOf(type, data) {
  if (data.skip) return 'skipped'
  if (data.todo) return 'xfailed'
  return type === 'test:pass' ? 'passed' : 'failed'
}

function failureOf(error, printed, fileHasTests) {
  if (error.exitCode === undefined && !error.signal) return describeError(error.cause || error)
  const crashed = fileHasTests || /AssertionError/.test(printed)
  return { exception: crashed ? 'Exit' : 'load', text: printed || `Its process exited ${error.exitCode}.` }
}

module.exports = async function* (events) {
  const results = []
  const open = [] // for each level of nesting: the title, and how many results there were before it
  const printed = new Map()
  for await (const { type, data } of events) {
    const file = String(data.file || '.').startsWith('file:') ? fileURLToPath(data.file) : path.resolve(data.file || '.')
    if (type === 'test:stderr') printed.set(file, (printed.get(file) || '') + data.message)
    if (type === 'test:start') open[data.nesting] = { title: data.name, earlier: results.length }
    if (type !== 'test:pass' && type !== 'test:fail') continue
    const isFile = data.nesting === 0 && path.resolve(data.name) === file
    const status = statusOf(type, data)
    const inner = results.slice((open[data.nesting] || { earlier: results.length }).earlier)
    const isGroup = inner.length > 0 || (data.details.type === 'suite' && status === 'passed')
    if (status === 'failed' && data.details.error.failureType === 'hookFailed') {
      // It says only that the tests beneath were cancelled.
      for (const result of inner) if (/was cancelled/.test(result.text)) Object.assign(result, failureOf(data.details.error))
    }
    if (isGroup && (status !== 'failed' || inner.some((result) => result.status === 'failed'))) continue
    if (isFile && !isChosenFile(file)) continue
    const titles = isFile ? [] : [...open.slice(0, data.nesting).map((level) => level.title), data.name]
    const result = resultOf(file, titles, status)
    if (status === 'failed') {
      const fileHasTests = results.some((other) => other.file === result.file)
      Object.assign(result, failureOf(data.details.error, printed.get(file) || '', fileHasTests))
    }
    results.push(result)
    countFinished(1)
  }
  yield JSON.stringify({ unfinished: '', results })
}
