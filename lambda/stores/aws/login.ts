// It loads nothing of the SDK, so that a command can set it before it knows whether it will need AWS.
import type { defaultProvider } from '@aws-sdk/credential-provider-node';

export type ProviderSettings = NonNullable<Parameters<typeof defaultProvider>[0]>;

/** Where set, every client gets its credentials here, and not from a chain of its own. The CLI sets it, for MFA. */
export const login: { provider?: (settings: ProviderSettings) => ReturnType<typeof defaultProvider> } = {};
