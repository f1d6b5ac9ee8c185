import { App } from 'aws-cdk-lib';
import { LogbookError } from '../lambda/errors.js';
import { contextOf } from './app/context.js';
import { guardSettings } from './app/guard.js';
import { createStack } from './app/stack.js';

try {
  const app = new App();
  const context = contextOf(app);
  const stack = createStack(app, context);
  await guardSettings(app.synth(), stack, context);
} catch (error) {
  if (!(error instanceof LogbookError)) throw error;
  console.error(`kube-logbook: ${error.message}`);
  process.exitCode = 1;
}
