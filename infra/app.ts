import { App } from 'aws-cdk-lib';
import { LogbookError } from '../lambda/errors.js';
import { createStack } from './stack.js';

try {
  const app = new App();
  createStack(app);
  app.synth();
} catch (error) {
  if (!(error instanceof LogbookError)) throw error;
  console.error(`kube-logbook: ${error.message}`);
  process.exitCode = 1;
}
