// Java programs from Maven Central, cached under .cache/maven/.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getCachePath } from "../harness/paths.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { withLock } from "../harness/process/lock.ts";
import { type Env, runCommand, runOk } from "../harness/process/process.ts";

const MIN_JAVA_VERSION = 25;
const COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies";
/** These servers live for a minute, so a quick start matters more than peak speed. */
const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx512m"];

/** The machine's own Java and Maven if it has both, or else conda-forge's. */
async function findToolchain(): Promise<{ java: string; mvn: string; env: Env }> {
  const { stdout } = await runCommand(["sh", "-c", "command -v mvn >/dev/null && java --version"]);
  if (Number(/\d+/.exec(stdout)?.[0]) >= MIN_JAVA_VERSION) return { java: "java", mvn: "mvn", env: {} };
  const conda = await ensureCondaEnv("java", ["openjdk=25.0.2", "maven=3.9.16"]);
  const env = { PATH: conda.path, JAVA_HOME: join(conda.prefix, "lib", "jvm") };
  return { java: conda.bin("java"), mvn: conda.bin("mvn"), env };
}

function buildPom(artifacts: string[]): string {
  const dependencies = artifacts.map((artifact) => {
    const [group, name, version] = artifact.split(":");
    return `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`;
  });
  return `<project><modelVersion>4.0.0</modelVersion><groupId>e2e</groupId><artifactId>server</artifactId>
<version>1</version><dependencies>${dependencies.join("")}</dependencies></project>`;
}

/** Fetches `group:artifact:version`s and their dependencies. Returns the java command; append flags and a main class. */
export async function getJavaCommand(name: string, artifacts: string[]): Promise<string[]> {
  const { java, mvn, env } = await findToolchain();
  const dir = getCachePath("maven", name);
  const receipt = join(dir, ".installed");
  const expected = artifacts.join(" ");
  await withLock(`maven-${name}`, async () => {
    if (existsSync(receipt) && readFileSync(receipt, "utf8") === expected) return;
    console.error(`Fetching from Maven Central: ${expected}`);
    rmSync(dir, { recursive: true, force: true });
    mkdirSync(dir, { recursive: true });
    writeFileSync(join(dir, "pom.xml"), buildPom(artifacts));
    const flags = [`-Dmaven.repo.local=${getCachePath("maven", "repository")}`, "-DoutputDirectory=lib"];
    await runOk([mvn, "--batch-mode", "--quiet", ...flags, COPY_DEPENDENCIES], { cwd: dir, env, timeout: 20 * 60_000 });
    writeFileSync(receipt, expected);
  });
  return [java, ...QUICK_START, "-cp", join(dir, "lib", "*")];
}
