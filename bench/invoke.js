// Invokes the built function once, as a Lambda of 512 MB with a timeout of two minutes would.
import { handler } from '../dist/lambda/handler.js';

const deadline = Date.now() + 120_000;
await handler({}, { memoryLimitInMB: '512', getRemainingTimeInMillis: () => deadline - Date.now() });
