// Real database servers from Debian's packages, each in a scratch folder and on a loopback port of its own.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import mysql from "mysql2/promise";
import pg from "pg";

const run = promisify(execFile);

const START_MS = 120_000;
const LEAVE_MS = 3000;

/** Neither server runs as root, so root starts them as `nobody`. */
const OWNER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : undefined;

const POSTGRES_HOME = "/usr/lib/postgresql";

/** An empty database. `url` is `postgres://postgres@127.0.0.1:PORT/postgres`. */
export function startPostgres() {
  const versions = existsSync(POSTGRES_HOME) ? readdirSync(POSTGRES_HOME) : [];
  const bins = versions.map((version) => join(POSTGRES_HOME, version, "bin"));
  const program = (name) => find(name, bins, "postgresql");
  return startServer((dir, port) => ({
    install: [
      program("initdb"),
      "-D",
      dir,
      "-U",
      "postgres",
      "-A",
      "trust",
      "-E",
      "UTF8",
      "--locale=C",
      "-N",
    ],
    serve: [program("postgres"), "-D", dir, "-h", "127.0.0.1", "-p", `${port}`, "-k", dir, "-F"],
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    async connect(url) {
      const client = new pg.Client(url);
      await client.connect();
      await client.end();
    },
  }));
}

/** An empty database. `url` is `mysql://root@127.0.0.1:PORT/test`. */
export function startMariadb() {
  const program = (name) => find(name, ["/usr/sbin"], "mariadb-server");
  return startServer((dir, port) => {
    const options = ["--no-defaults", `--datadir=${dir}`, `--tmpdir=${dir}`, "--innodb-log-file-size=8M"];
    const address = ["--bind-address=127.0.0.1", `--port=${port}`, `--socket=${join(dir, "socket")}`];
    return {
      install: [program("mariadb-install-db"), ...options, "--auth-root-authentication-method=normal"],
      serve: [program("mariadbd"), ...options, ...address],
      url: `mysql://root@127.0.0.1:${port}/test`,
      connect: async (url) => (await mysql.createConnection(url)).end(),
    };
  });
}

async function startServer(describe) {
  const dir = mkdtempSync(join(tmpdir(), "snowflake-edge-db-"));
  if (OWNER) chownSync(dir, OWNER.uid, OWNER.gid);
  const { install, serve, url, connect } = describe(dir, await freePort());
  await run(install[0], install.slice(1), { ...OWNER, cwd: dir });

  const server = spawn(serve[0], serve.slice(1), { ...OWNER, cwd: dir, stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(server, "exit");
  let log = "";
  server.stderr.on("data", (text) => {
    log += text;
  });
  const signal = () => server.kill("SIGTERM");
  process.on("exit", signal);
  async function stop() {
    process.off("exit", signal);
    signal();
    // On SIGTERM Postgres waits for its clients to leave, and on SIGINT it drops them.
    const impatience = setTimeout(() => server.kill("SIGINT"), LEAVE_MS);
    await ended;
    clearTimeout(impatience);
    rmSync(dir, { recursive: true, force: true });
  }

  for (const giveUpAt = Date.now() + START_MS; ; await sleep(100)) {
    try {
      await connect(url);
      return { url, stop };
    } catch (cause) {
      if (server.exitCode === null && Date.now() < giveUpAt) continue;
      await stop();
      throw new Error(`${serve[0]} did not start:\n${log}`, { cause });
    }
  }
}

function find(name, moreDirs, debianPackage) {
  const dirs = [...moreDirs, ...process.env.PATH.split(delimiter)];
  const path = dirs.map((dir) => join(dir, name)).find(existsSync);
  if (!path) throw new Error(`This needs ${name}: apt-get install ${debianPackage}`);
  return path;
}

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}
