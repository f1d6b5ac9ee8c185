import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AWS_PROVIDER, program } from '../../scripts/programs.js';
import { launch } from './cli.js';
import { scratchFile, scratchFolder } from './scratch.js';

export const snakeCase = (key) => key.replace(/[A-Z]/g, '_$&').toLowerCase();

/** Context keys as the module's variables. */
export const variablesOf = (context) =>
  Object.fromEntries(Object.entries(context).map(([key, value]) => [snakeCase(key), value]));

/**
 * A team's folder, with a use of the module for each entry of `modules`, and with `aws` for all of AWS. The provider is
 * run from where it was installed, so nothing is downloaded.
 */
export function tofuProject(aws, modules, more = {}) {
  const folder = scratchFolder();
  const installed = join(folder, 'node_modules/kube-logbook');
  for (const path of ['terraform', 'dist/terraform']) cpSync(path, join(installed, path), { recursive: true });
  const overrides = `"hashicorp/aws" = ${JSON.stringify(dirname(program(AWS_PROVIDER)))}`;
  const env = {
    TF_CLI_CONFIG_FILE: scratchFile('tofurc', `provider_installation {\n dev_overrides {\n ${overrides}\n }\n}\n`),
    CHECKPOINT_DISABLE: '1',
    AWS_ENDPOINT_URL: aws.url,
    // Nothing listens there, so a request that ignored the endpoint would go nowhere.
    HTTPS_PROXY: 'http://127.0.0.1:9',
  };
  const run = (command, ...args) =>
    launch(program('tofu'), [...command.split(' '), '-no-color', ...args], { cwd: folder, env }).done;
  async function succeed(...args) {
    const { status, stdout, stderr } = await run(...args);
    if (status !== 0) throw new Error(`tofu ${args[0]} exited with ${status}: ${stderr}${stdout.slice(-2000)}`);
    return stdout;
  }

  /** Each use has a file of its own, by which an error tells whose it is. */
  function configure(uses) {
    for (const [name, variables] of Object.entries(uses)) {
      const module = { [name]: { source: './node_modules/kube-logbook/terraform', ...variables } };
      const output = { [name]: { value: `\${module.${name}}` } };
      writeFileSync(join(folder, `${name}.tf.json`), JSON.stringify({ module, output }));
    }
    return succeed('get');
  }
  const provider = { aws: { s3_use_path_style: true, skip_metadata_api_check: true, max_retries: 1 } };
  writeFileSync(join(folder, 'main.tf.json'), JSON.stringify({ provider, ...more }));

  async function plan() {
    await succeed('plan', '-out=plan');
    return JSON.parse(await succeed('show', '-json', 'plan'));
  }

  /** The attributes of each applied resource of a type. */
  const state = (type) =>
    JSON.parse(readFileSync(join(folder, 'terraform.tfstate'), 'utf8'))
      .resources.filter((it) => it.type === type)
      .flatMap(({ instances }) => instances.map(({ attributes }) => attributes));

  return configure(modules).then(() => ({ folder, installed, env, run, succeed, configure, plan, state }));
}
