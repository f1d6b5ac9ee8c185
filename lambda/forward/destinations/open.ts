import type { Destination } from '../destination.js';
import type { DestinationSettings } from '../routes/destinations.js';
import { alertmanager } from './alertmanager.js';
import { otlp } from './otlp.js';
import { pagerDuty } from './pagerduty.js';
import { slack } from './slack.js';
import { teams } from './teams.js';
import { type DestinationContext, withValues } from './values.js';
import { stdout, webhook } from './webhook.js';

/** Fetches its values, and sends nothing. The checks of a routes file see that it is given only what it takes. */
export async function openDestination(
  target: { settings: DestinationSettings },
  context: DestinationContext,
): Promise<Destination> {
  const settings = await withValues(target.settings, context);
  switch (settings.type) {
    case 'slack':
      return slack(settings, context);
    case 'teams':
      return teams(settings, context);
    case 'sns':
      return (await import('./sns.js')).sns(settings, context);
    case 'pagerduty':
      return pagerDuty(settings, context);
    case 'alertmanager':
      return alertmanager(settings, context);
    case 'otlp':
      return otlp(settings, context);
    case 'cloudwatch-logs':
      return (await import('./cloudwatch-logs.js')).cloudWatchLogs(settings, context);
    case 'webhook':
      return webhook(settings, context);
    case 'stdout':
      return stdout();
  }
}
