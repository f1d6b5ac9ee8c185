// The SDK's own chain of credentials, plus what a profile with `mfa_serial` needs: a prompt, and a memory.

import { createHash } from 'node:crypto';
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { ReadStream, WriteStream } from 'node:tty';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { getProfileName, parseKnownFiles } from '@smithy/core/config';
import * as z from 'zod';
import { DeniedError, messageOf } from '../lambda/errors.js';
import type { ProviderSettings } from '../lambda/stores/aws/login.js';
import { printable } from '../lambda/text.js';
import { MINUTE } from '../lambda/time.js';
import { clearProgress } from './terminal.js';
import { readUserFile, userFile, writeUserFile } from './user-files.js';

type Provider = ReturnType<typeof defaultProvider>;
type Credentials = Awaited<ReturnType<Provider>>;

const sessionSchema = z.object({
  format: z.literal(1),
  accessKeyId: z.string(),
  secretAccessKey: z.string(),
  sessionToken: z.string(),
  expiration: z.coerce.date(),
});

/** The SDK renews credentials from five minutes before their end, in the background, where a prompt has no place. */
const MARGIN = 6 * MINUTE;

/** By profile. All the clients of a command share one, since AWS takes each code only once. */
const providers = new Map<string, Promise<Provider>>();

export async function logIn(settings: ProviderSettings, request: Parameters<Provider>[0]): Promise<Credentials> {
  const profile = getProfileName(settings);
  const provider = providers.get(profile) ?? createProvider(profile, settings);
  providers.set(profile, provider);
  return (await provider)(request);
}

async function createProvider(profile: string, settings: ProviderSettings): Promise<Provider> {
  // As with the AWS CLI, a session serves later commands too. A profile that was edited starts another.
  const profiles = await parseKnownFiles(settings);
  const source = profiles[profile]?.source_profile;
  const identity = JSON.stringify([profile, profiles[profile], source && profiles[source]]);
  const path = userFile('sessions', `${createHash('sha256').update(identity).digest('hex')}.json`);
  const usesKeys = !settings.profile && !process.env.AWS_PROFILE && process.env.AWS_ACCESS_KEY_ID;
  const remembered = usesKeys ? undefined : await recall(path).catch(() => undefined);

  let isNewSession = false;
  const chain = defaultProvider({
    ...settings,
    async mfaCodeProvider(device) {
      const code = await askForCode(profile, device);
      isNewSession = true;
      return code;
    },
  });
  return async (request) => {
    if (remembered && remembered.expiration.getTime() - Date.now() > MARGIN) return remembered;
    const credentials = await chain(request).catch((error: unknown) => {
      if (!isNewSession) throw error;
      throw new DeniedError(
        `the profile ${profile} could not log in. Try the next MFA code. AWS says: "${messageOf(error)}"`,
      );
    });
    if (!isNewSession) return credentials;
    isNewSession = false;
    const { accessKeyId, secretAccessKey, sessionToken, expiration } = credentials;
    // A session that cannot be kept only costs the next command a prompt.
    await writeUserFile(path, { format: 1, accessKeyId, secretAccessKey, sessionToken, expiration }).catch(() => {});
    return credentials;
  };
}

async function recall(path: string): Promise<z.output<typeof sessionSchema>> {
  return sessionSchema.parse(JSON.parse((await readUserFile(path)) ?? ''));
}

async function askForCode(profile: string, device: string): Promise<string> {
  const terminal = openTerminal();
  if (!terminal) {
    throw new DeniedError(
      `the profile ${profile} needs an MFA code, and standard input is not a terminal. Run any command with this ` +
        'profile in a terminal first: its session then serves the others.',
    );
  }
  clearProgress();
  const lines = createInterface({ ...terminal, terminal: false });
  const ended = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  const answer = await Promise.race([lines.question(`MFA code for ${printable(device)}: `), ended]);
  lines.close();
  // Apps show a code as two groups of three.
  const code = answer.replace(/\s/g, '');
  if (/^\d{6}$/.test(code)) return code;
  throw new DeniedError(`an MFA code is six digits. Run this again, with the code for the profile ${profile}.`);
}

/** The CDK gives its app no standard input, so there the user's own terminal is opened. */
function openTerminal(): { input: NodeJS.ReadableStream; output: NodeJS.WritableStream } | undefined {
  if (process.stdin.isTTY) return { input: process.stdin, output: process.stderr };
  if (!process.env.CDK_CLI_VERSION) return undefined;
  try {
    const file = openSync('/dev/tty', 'r+');
    return { input: new ReadStream(file), output: new WriteStream(file) };
  } catch {
    return undefined;
  }
}
