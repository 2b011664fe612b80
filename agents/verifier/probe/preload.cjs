// Every Node process of a check loads this first. It waits for a test runner to appear.
'use strict'
const childProcess = require('child_process')
const fs = require('fs')
const Module = require('module')
const path = require('path')

// Package managers and cross-env build a new environment for what they start. The probe must stay in it.
function followChildren() {
  const standIns = path.join(__dirname, 'bin')
  const spawn = childProcess.ChildProcess.prototype.spawn
  childProcess.ChildProcess.prototype.spawn = function (options) {
    if (!process.env.OXHERD_IN_TESTS && options.envPairs) {
      options.envPairs = options.envPairs.map((pair) => pair.replace(/^PATH=/, () => `PATH=${standIns}:`))
      // tsx and its like start `node --test` by its full path.
      if (options.file === process.execPath && options.args.includes('--test') && !options.ipc) {
        options.file = path.join(standIns, 'node')
      }
    }
    return spawn.call(this, options)
  }
}

// A hook may look at the process now, and may return a function that can replace each module as it loads.
function installHooks() {
  const names = fs.readdirSync(__dirname).filter((name) => name.endsWith('_hook.cjs'))
  const watchers = names.map((name) => require(`./${name}`)()).filter(Boolean)
  const load = Module._load
  Module._load = function (request) {
    return watchers.reduce((loaded, watch) => watch(request, loaded) || loaded, load.apply(this, arguments))
  }
}

if (process.env.NODE_TEST_CONTEXT && process.argv[1] && !process.env.OXHERD_IN_TEST_FILE) {
  // `node --test` starts one process for each file.
  process.env.OXHERD_IN_TEST_FILE = '1'
  if (!require('./recording.cjs').isChosenFile(process.argv[1])) process.exit(0)
} else if (!process.env.OXHERD_IN_TESTS && require('worker_threads').isMainThread) {
  followChildren()
  installHooks()
}
