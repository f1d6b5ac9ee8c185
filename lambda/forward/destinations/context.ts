/** What every destination is opened with. */
export interface DestinationContext {
  env: NodeJS.ProcessEnv;
  /** For the command that a message ends with. */
  archiveUrl: string;
  /** Ends every request. */
  signal: AbortSignal;
}
