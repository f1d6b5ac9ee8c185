import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { needsOf } from './scripts/suites.js';

/** Suites that start servers take longest. With those first, the short ones fill the end, and no core is left idle. */
class ServersFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const weightOf = ({ moduleId }: TestSpecification): number => needsOf(moduleId).length;
    return (await super.sort(files)).sort((a, b) => weightOf(b) - weightOf(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    // Most suites start servers of their own, and more than two sets at once starve a small machine.
    maxWorkers: 2,
    // Loading the CDK and the SDKs anew for each suite would take minutes. A suite must undo what it mocks.
    isolate: false,
    sequence: { sequencer: ServersFirst },
    testTimeout: 180_000,
    hookTimeout: 240_000,
    expect: { requireAssertions: true },
  },
});
