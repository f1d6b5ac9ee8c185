// One archive and one Athena table for several EKS clusters in one account and region.
import { App, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EventArchive, EventCollector } from 'kube-logbook/cdk';

const stack = new Stack(new App(), 'KubeLogbook-fleet');
const archive = new EventArchive(stack, 'Archive', { name: 'fleet', retentionDays: 400, extraClusters: ['prod-2025'] });
const { topicArn: alarmTopicArn } = new Topic(stack, 'Pager');

new EventCollector(stack, 'Prod', { archive, cluster: 'prod', alarmTopicArn, dashboard: true });
new EventCollector(stack, 'Staging', { archive, cluster: 'staging', interval: '5m', alarmTopicArn });

archive.grantQuery(new Role(stack, 'OnCall', { assumedBy: new AccountRootPrincipal() }));
