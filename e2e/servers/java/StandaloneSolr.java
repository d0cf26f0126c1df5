// Solr's web application in Jetty, as its distribution deploys it. Arguments: the address and the port.
import javax.servlet.DispatcherType;
import org.apache.solr.servlet.CoreContainerProvider;
import org.apache.solr.servlet.SolrDispatchFilter;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;

void main(String[] arguments) throws Exception {
  var server = new Server(new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1])));
  ((ServerConnector) server.getConnectors()[0]).setIdleTimeout(600_000);
  var context = new ServletContextHandler(server, "/solr");
  context.addEventListener(new CoreContainerProvider());
  context.addFilter(SolrDispatchFilter.class, "/*", EnumSet.of(DispatcherType.REQUEST));
  server.start();
}
