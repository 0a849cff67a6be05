#!/usr/bin/env node
import { describeFailure, withOneLineErrors } from './failure.ts';
import { createProgram } from './program.ts';

// A reader such as `head` may close the pipe early.
process.stdout.on('error', () => process.exit());

try {
  await withOneLineErrors(createProgram()).parseAsync();
} catch (error) {
  process.stderr.write(`fairlead: ${describeFailure(error)}\n`);
  process.exitCode = 1;
}
// Open connections would keep a finished command alive.
process.stdout.write('', () => process.exit());
