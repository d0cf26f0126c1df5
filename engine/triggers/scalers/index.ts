// A module is evaluated when one of its types is first used, so a process does not pay for the other types.
import type { TriggerDefinition } from "../definition.ts";
import defer * as arangodb from "./arangodb.ts";
import defer * as awsCloudwatch from "./aws-cloudwatch.ts";
import defer * as awsDynamodb from "./aws-dynamodb.ts";
import defer * as awsShards from "./aws-shards.ts";
import defer * as awsSqsQueue from "./aws-sqs-queue/trigger.ts";
import defer * as azureBlob from "./azure-blob/trigger.ts";
import defer * as azureEventhub from "./azure-eventhub/trigger.ts";
import defer * as azureKusto from "./azure-observability/kusto.ts";
import defer * as azureMetrics from "./azure-observability/metrics.ts";
import defer * as azurePipelines from "./azure-pipelines/trigger.ts";
import defer * as azureQueue from "./azure-queue/trigger.ts";
import defer * as azureServicebus from "./azure-servicebus/trigger.ts";
import defer * as beanstalkd from "./beanstalkd/trigger.ts";
import defer * as cassandra from "./cassandra/trigger.ts";
import defer * as clickhouse from "./clickhouse/trigger.ts";
import defer * as couchdb from "./couchdb.ts";
import defer * as cpuMemory from "./cpu-memory.ts";
import defer * as cron from "./cron/trigger.ts";
import defer * as datadog from "./datadog.ts";
import defer * as dynatrace from "./dynatrace/trigger.ts";
import defer * as etcd from "./etcd/trigger.ts";
import defer * as external from "./external/trigger.ts";
import defer * as forgejoRunner from "./forgejo-runner.ts";
import defer * as gcpMonitoring from "./gcp-monitoring.ts";
import defer * as gcpPubsub from "./gcp-pubsub/trigger.ts";
import defer * as gcpStorage from "./gcp-storage.ts";
import defer * as githubRunner from "./github-runner/trigger.ts";
import defer * as graphite from "./graphite.ts";
import defer * as huaweiCloudeye from "./huawei-cloudeye/trigger.ts";
import defer * as ibmmq from "./ibmmq.ts";
import defer * as influxdb from "./influxdb/trigger.ts";
import defer * as activemq from "./jolokia/activemq.ts";
import defer * as artemis from "./jolokia/artemis.ts";
import defer * as kafka from "./kafka/trigger.ts";
import defer * as kubernetesResource from "./kubernetes-resource/trigger.ts";
import defer * as kubernetesWorkload from "./kubernetes-workload.ts";
import defer * as liiklus from "./liiklus/trigger.ts";
import defer * as loki from "./loki.ts";
import defer * as metricsApi from "./metrics-api/trigger.ts";
import defer * as mongodb from "./mongodb/trigger.ts";
import defer * as mssql from "./mssql/trigger.ts";
import defer * as mysql from "./mysql/trigger.ts";
import defer * as natsJetstream from "./nats-jetstream/trigger.ts";
import defer * as newRelic from "./new-relic.ts";
import defer * as nsq from "./nsq/trigger.ts";
import defer * as openstack from "./openstack/trigger.ts";
import defer * as postgresql from "./postgresql/trigger.ts";
import defer * as predictkube from "./predictkube/trigger.ts";
import defer * as prometheus from "./prometheus/trigger.ts";
import defer * as pulsar from "./pulsar/trigger.ts";
import defer * as rabbitmq from "./rabbitmq/trigger.ts";
import defer * as redis from "./redis/trigger.ts";
import defer * as search from "./search/triggers.ts";
import defer * as seleniumGrid from "./selenium-grid/trigger.ts";
import defer * as solaceDirectMessaging from "./solace/direct-messaging.ts";
import defer * as solaceEventQueue from "./solace/event-queue.ts";
import defer * as solarwinds from "./solarwinds.ts";
import defer * as solr from "./solr.ts";
import defer * as splunkObservability from "./splunk/observability.ts";
import defer * as splunk from "./splunk/trigger.ts";
import defer * as sumologic from "./sumologic/trigger.ts";
import defer * as temporal from "./temporal/trigger.ts";

/** By type, in alphabetical order. */
export const TRIGGER_LOADERS: Readonly<Record<string, () => TriggerDefinition>> = {
  activemq: () => activemq.activemq,
  "apache-kafka": () => kafka.apacheKafka,
  arangodb: () => arangodb.arangodb,
  "artemis-queue": () => artemis.artemisQueue,
  "aws-cloudwatch": () => awsCloudwatch.awsCloudWatch,
  "aws-dynamodb": () => awsDynamodb.awsDynamoDb,
  "aws-dynamodb-streams": () => awsShards.awsDynamoDbStreams,
  "aws-kinesis-stream": () => awsShards.awsKinesisStream,
  "aws-sqs-queue": () => awsSqsQueue.awsSqsQueue,
  "azure-app-insights": () => azureMetrics.azureAppInsights,
  "azure-blob": () => azureBlob.azureBlob,
  "azure-data-explorer": () => azureKusto.azureDataExplorer,
  "azure-eventhub": () => azureEventhub.azureEventHub,
  "azure-log-analytics": () => azureKusto.azureLogAnalytics,
  "azure-monitor": () => azureMetrics.azureMonitor,
  "azure-pipelines": () => azurePipelines.azurePipelines,
  "azure-queue": () => azureQueue.azureQueue,
  "azure-servicebus": () => azureServicebus.azureServiceBus,
  beanstalkd: () => beanstalkd.beanstalkd,
  cassandra: () => cassandra.cassandra,
  clickhouse: () => clickhouse.clickhouse,
  couchdb: () => couchdb.couchdb,
  cpu: () => cpuMemory.cpu,
  cron: () => cron.cron,
  datadog: () => datadog.datadog,
  dynatrace: () => dynatrace.dynatrace,
  "elastic-forecast": () => search.elasticForecast,
  elasticsearch: () => search.elasticsearch,
  etcd: () => etcd.etcd,
  external: () => external.external,
  "external-push": () => external.externalPush,
  "forgejo-runner": () => forgejoRunner.forgejoRunner,
  "gcp-cloudtasks": () => gcpMonitoring.gcpCloudTasks,
  "gcp-pubsub": () => gcpPubsub.gcpPubSub,
  "gcp-stackdriver": () => gcpMonitoring.gcpStackdriver,
  "gcp-storage": () => gcpStorage.gcpStorage,
  "github-runner": () => githubRunner.githubRunner,
  graphite: () => graphite.graphite,
  "huawei-cloudeye": () => huaweiCloudeye.huaweiCloudeye,
  ibmmq: () => ibmmq.ibmmq,
  influxdb: () => influxdb.influxdb,
  kafka: () => kafka.kafka,
  "kubernetes-resource": () => kubernetesResource.kubernetesResource,
  "kubernetes-workload": () => kubernetesWorkload.kubernetesWorkload,
  liiklus: () => liiklus.liiklus,
  loki: () => loki.loki,
  memory: () => cpuMemory.memory,
  "metrics-api": () => metricsApi.metricsApi,
  mongodb: () => mongodb.mongodb,
  mssql: () => mssql.mssql,
  mysql: () => mysql.mysql,
  "nats-jetstream": () => natsJetstream.natsJetStream,
  "new-relic": () => newRelic.newRelic,
  nsq: () => nsq.nsq,
  opensearch: () => search.opensearch,
  "openstack-metric": () => openstack.openstackMetric,
  "openstack-swift": () => openstack.openstackSwift,
  postgresql: () => postgresql.postgresql,
  predictkube: () => predictkube.predictkube,
  prometheus: () => prometheus.prometheus,
  pulsar: () => pulsar.pulsar,
  rabbitmq: () => rabbitmq.rabbitmq,
  redis: () => redis.redis,
  "redis-cluster": () => redis.redisCluster,
  "redis-cluster-streams": () => redis.redisClusterStreams,
  "redis-sentinel": () => redis.redisSentinel,
  "redis-sentinel-streams": () => redis.redisSentinelStreams,
  "redis-streams": () => redis.redisStreams,
  "selenium-grid": () => seleniumGrid.seleniumGrid,
  "solace-direct-messaging": () => solaceDirectMessaging.solaceDirectMessaging,
  "solace-event-queue": () => solaceEventQueue.solaceEventQueue,
  solarwinds: () => solarwinds.solarwinds,
  solr: () => solr.solr,
  splunk: () => splunk.splunk,
  "splunk-observability": () => splunkObservability.splunkObservability,
  sumologic: () => sumologic.sumologic,
  temporal: () => temporal.temporal,
};
