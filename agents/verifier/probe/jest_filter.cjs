'use strict'
const { chosenFiles } = require('./recording.cjs')

// Jest 30 wants paths, and earlier versions want objects. Each ignores the other form.
module.exports = (files) => ({ filtered: chosenFiles(files).flatMap((test) => [test, { test }]) })
