import fc from 'fast-check';

// A worker runs one suite after another, and each starts from the variables that the worker began with.
globalThis.firstEnv ??= { ...process.env };
for (const name of Object.keys(process.env)) if (!(name in globalThis.firstEnv)) delete process.env[name];
Object.assign(process.env, globalThis.firstEnv);

// No test may reach a real account, a real cluster or a metadata service, whatever the shell has set.
for (const name of Object.keys(process.env)) {
  if (/^(AWS_|CDK_|KUBE|(HTTPS?|NO|ALL)_PROXY$)/i.test(name)) delete process.env[name];
}
Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: 'AKIDEXAMPLE',
  AWS_SECRET_ACCESS_KEY: 'dummy-secret-key',
  AWS_REGION: 'us-west-2',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
});

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: 300 });
