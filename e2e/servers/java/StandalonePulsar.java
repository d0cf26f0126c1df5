// A standalone Pulsar broker with fixed topics. Arguments: its configuration file, service URL and admin URL.
import org.apache.pulsar.PulsarStandaloneStarter;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.SubscriptionType;

void publishMessages(PulsarClient client, String topic, int messageCount) throws Exception {
  try (var producer = client.newProducer().topic(topic).enableBatching(false).create()) {
    for (int index = 0; index < messageCount; index++) producer.send(new byte[1]);
  }
}

void main(String[] arguments) throws Exception {
  Thread.currentThread().setUncaughtExceptionHandler((_, error) -> {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  });
  String[] flags = {"--config", arguments[0], "--no-functions-worker", "--no-stream-storage"};
  new PulsarStandaloneStarter(flags).start();
  PulsarAdmin.builder().serviceHttpUrl(arguments[2]).build().topics().createPartitionedTopic("partitioned", 2);
  var client = PulsarClient.builder().serviceUrl(arguments[1]).operationTimeout(3, TimeUnit.MINUTES).build();
  var consumer = client.newConsumer().subscriptionName("workers").consumerName("worker-0");
  consumer.clone().topic("jobs").subscribe().close();
  publishMessages(client, "jobs", 3);
  consumer.clone().topic("exclusive").subscribe();
  consumer.clone().topic("partitioned").subscriptionType(SubscriptionType.Shared).subscribe();
  publishMessages(client, "partitioned", 5);
  IO.println("The topics are ready");
}
