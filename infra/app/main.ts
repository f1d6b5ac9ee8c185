import { App, type Stack } from 'aws-cdk-lib';
import { LogbookError } from '../../lambda/errors.js';
import { contextsOf, inEntry } from './context.js';
import { createStack } from './stack.js';

/**
 * The whole CDK app: a stack for each entry under `clusters` and `archives` in cdk.json, or the one that `-c cluster`
 * or `-c archive` names. It refuses to take a setting away from a deployed stack.
 */
export async function runApp(): Promise<void> {
  try {
    const app = new App();
    const stacks = contextsOf(app).map((context, _, all) => {
      const create = (): Stack => createStack(app, context);
      return { context, stack: all.length > 1 ? inEntry(context.name, create) : create() };
    });
    const assembly = app.synth();
    const { guardSettings } = await import('./guard.js');
    for (const { stack, context } of stacks) await guardSettings(assembly, stack, context);
  } catch (error) {
    if (!(error instanceof LogbookError)) throw error;
    console.error(`kube-logbook: ${error.message}`);
    process.exitCode = 1;
  }
}
