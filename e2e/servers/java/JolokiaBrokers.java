// ActiveMQ Classic and Artemis in one JVM, each behind a Jolokia agent at its web console's path.
// Arguments: ActiveMQ's port, Artemis's port, the password of the user "monitor".
import jakarta.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.client.ActiveMQClient;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.broker.BrokerService;
import org.jolokia.jvmagent.JolokiaServer;
import org.jolokia.jvmagent.JolokiaServerConfig;

final Map<String, Integer> MESSAGE_COUNTS = Map.of("jobs", 3, "busy", 5, "eu/orders 1:a", 2);

void startActiveMq() throws Exception {
  var broker = new BrokerService();
  broker.setBrokerName("shop");
  broker.setPersistent(false);
  broker.getManagementContext().setCreateConnector(false);
  broker.start();
  var connection = new ActiveMQConnectionFactory("vm://shop?create=false").createConnection();
  connection.start();
  var session = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE);
  for (var queue : MESSAGE_COUNTS.entrySet()) {
    var producer = session.createProducer(session.createQueue(queue.getKey()));
    for (int index = 0; index < queue.getValue(); index++) producer.send(session.createTextMessage("job"));
  }
  session.createConsumer(session.createQueue("busy")).receive().acknowledge();
}

void startArtemis() throws Exception {
  var configuration = new ConfigurationImpl().setPersistenceEnabled(false).setSecurityEnabled(false);
  configuration.setName("shop").addAcceptorConfiguration("in-vm", "vm://0");
  new EmbeddedActiveMQ().setConfiguration(configuration).start();
  var session = ActiveMQClient.createServerLocator("vm://0").createSessionFactory().createSession(true, true, 0);
  session.start();
  for (var queue : MESSAGE_COUNTS.entrySet()) {
    session.createQueue(QueueConfiguration.of(queue.getKey()).setRoutingType(RoutingType.ANYCAST));
    var producer = session.createProducer(queue.getKey());
    for (int index = 0; index < queue.getValue(); index++) producer.send(session.createMessage(false));
  }
  session.createConsumer("busy").receive().acknowledge();
}

void startAgent(String port, String path, String password) throws Exception {
  var options = Map.of("host", "127.0.0.1", "port", port, "agentContext", path, "agentId", port,
      "user", "monitor", "password", password, "discoveryEnabled", "false", "executor", "cached");
  new JolokiaServer(new JolokiaServerConfig(new HashMap<>(options))).start(false);
}

void main(String[] arguments) throws Exception {
  Thread.currentThread().setUncaughtExceptionHandler((_, error) -> {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  });
  startActiveMq();
  startArtemis();
  startAgent(arguments[0], "/api/jolokia", arguments[2]);
  startAgent(arguments[1], "/console/jolokia", arguments[2]);
  IO.println("The brokers are ready");
  Thread.currentThread().join();
}
