import type { Archive, CheckpointStore } from '../log/ports.js';
import type { Destination } from './destination.js';
import type { Routes, Target } from './routes/compile.js';
import type { ForwardStore } from './state/progress.js';

export interface ForwardRequest {
  runId: string;
  routes: Routes;
  /** Names the routes file from run to run, so that a destination that has left it can be noticed. */
  source?: string;
  clusters: string[];
  /** Where a new cursor starts, in milliseconds. Absent: at the end. */
  since?: number;
  /** How long the run may go on beginning new work, in milliseconds. Absent: for ever. */
  timeLeft?(): number;
  /** Whether the run with this id is known to be dead, so that its lease need not be waited out. */
  hasEnded?(runId: string): boolean;
}

export interface ForwardPorts {
  archive: Archive;
  checkpoints: CheckpointStore;
  state: ForwardStore;
  /** It fetches the destination's values, and sends nothing. */
  open(target: Target): Promise<Destination>;
}
