import { messageOf, TransientError } from '../../errors.js';
import { type AwsCall, callAws } from '../../stores/aws/call.js';
import { SECOND } from '../../time.js';
import { type Outcome, SEND_TIMEOUT_MS } from '../destination.js';

/** Runs a destination's requests to AWS within the time of one send. */
export async function awsOutcome(
  call: AwsCall,
  runSignal: AbortSignal,
  requests: (options: { abortSignal: AbortSignal }) => Promise<Outcome>,
): Promise<Outcome> {
  const timeout = AbortSignal.timeout(SEND_TIMEOUT_MS);
  const abortSignal = AbortSignal.any([runSignal, timeout]);
  try {
    return await callAws(call, abortSignal, requests);
  } catch (error) {
    const late = `no answer to ${call.action} in ${SEND_TIMEOUT_MS / SECOND}s. Check the network.`;
    return {
      kind: 'failed',
      why: timeout.aborted ? late : messageOf(error),
      mayHaveArrived: error instanceof TransientError,
    };
  }
}
