import type { EnvironmentFile } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import {
  type Outcome,
  ROOT,
  run,
  type Running,
  scratchFolder,
  succeeding,
} from '../../support/process';
import { CONTEXT, eventually, get, IN_LAB, KUBECONFIG, kubectl, tryKubectl } from './cluster';

/** An image with psql that serves HTTP on port 3000 once it has reached its database. */
export const APP_IMAGE = process.env.KEELSON_E2E_APP_IMAGE ?? 'keelson.lab/app:1';

export const COMMAND_IMAGE = process.env.KEELSON_E2E_COMMAND_IMAGE ?? 'keelson.lab/keelson:lab';

const LAB_IMAGES = {
  'ghcr.io/cloudnative-pg/cloudnative-pg': 'keelson.lab/cloudnative-pg:1.30.2',
  'ghcr.io/cloudnative-pg/plugin-barman-cloud': 'keelson.lab/plugin-barman-cloud:v0.15.0',
  'ghcr.io/cloudnative-pg/plugin-barman-cloud-sidecar':
    'keelson.lab/plugin-barman-cloud-sidecar:v0.15.0',
  'ghcr.io/cloudnative-pg/postgresql': 'keelson.lab/postgresql:17.10',
  'ghcr.io/cloudnative-pg/pgbouncer': 'keelson.lab/pgbouncer:lab',
  'quay.io/jetstack': 'keelson.lab',
  'docker.io/chrislusf/seaweedfs': 'keelson.lab/seaweedfs:lab',
};

/** Names a file in which to follow a long run. */
const transcript = process.env.KEELSON_E2E_LOG;
const mirror = process.env.KEELSON_MIRROR && path.resolve(process.env.KEELSON_MIRROR);

/**
 * All that a test changes in order to run here: context, images, mirror, certificates.
 */
export const PLATFORM = {
  target: { kind: 'k3d', context: CONTEXT },
  images: {
    replace: {
      'docker.io/postgrest/postgrest': APP_IMAGE,
      'keelson-registry:5000/terdut-server': APP_IMAGE,
      ...(IN_LAB && LAB_IMAGES),
    },
  },
  mirror,
  plugin: { certificates: 'self-signed' },
} satisfies Partial<EnvironmentFile>;

/** For tests that share one operator and plugin; see `installOperators`. */
export const SHARED_PLATFORM = {
  ...PLATFORM,
  operator: { external: true },
  plugin: { ...PLATFORM.plugin, external: true },
} satisfies Partial<EnvironmentFile>;

/** An environment file and a Pulumi stack of this repository's program, with state of its own. */
export class Project {
  readonly folder = scratchFolder();
  readonly file = path.join(this.folder, 'environment.json');
  /** The value of `KUBECONFIG` for Pulumi and the commands. */
  kubeconfig = KUBECONFIG;
  private clone = ROOT;

  constructor(
    readonly stack: string,
    environment: EnvironmentFile,
  ) {
    this.write(environment);
  }

  write(environment: EnvironmentFile): void {
    fs.writeFileSync(this.file, JSON.stringify(environment, null, 2));
  }

  /** `keelson COMMAND <this environment> ARGS`. */
  keelson(command: string, args: string[] = [], input?: string): Running {
    const all = [path.join(this.clone, 'bin', 'keelson.js'), command, this.file, ...args];
    return run(process.execPath, all, { env: { KUBECONFIG: this.kubeconfig }, input, transcript });
  }

  /** From now on, Pulumi and the commands run the Keelson of that built clone. */
  use(clone: string): void {
    this.clone = clone;
    // A folder of links, so that Pulumi writes its stack settings here and not into the clone.
    for (const name of ['node_modules', 'dist', 'bin']) {
      fs.rmSync(path.join(this.folder, name), { force: true });
      fs.symlinkSync(path.join(clone, name), path.join(this.folder, name));
    }
    for (const name of ['package.json', 'Pulumi.yaml', 'pulumi-program.js']) {
      fs.copyFileSync(path.join(clone, name), path.join(this.folder, name));
    }
  }

  /** Starts over with no state, as after losing the backend. */
  async initStack(): Promise<void> {
    const { folder, stack } = this;
    fs.rmSync(path.join(folder, '.pulumi'), { recursive: true, force: true });
    this.use(this.clone);
    fs.copyFileSync(path.join(ROOT, 'Pulumi.k3d.yaml'), path.join(folder, `Pulumi.${stack}.yaml`));
    await succeeding(this.pulumi('stack', 'init', stack));
    await succeeding(this.pulumi('config', 'set', 'keelson:environment', this.file));
  }

  get pulumiVariables(): NodeJS.ProcessEnv {
    return {
      KUBECONFIG: this.kubeconfig,
      PULUMI_BACKEND_URL: `file://${this.folder}`,
      PULUMI_CONFIG_PASSPHRASE: 'test',
      PULUMI_STACK: this.stack,
    };
  }

  pulumi(...args: string[]): Running {
    return run('pulumi', [...args, '--non-interactive', '--color=never'], {
      cwd: this.folder,
      env: this.pulumiVariables,
      transcript,
    });
  }

  tryUp(): Running {
    return this.pulumi('up', '--yes');
  }

  up(): Promise<Outcome> {
    return succeeding(this.tryUp());
  }

  /** Fails if Pulumi, after looking at the cluster again, would change anything. */
  expectNoChanges(): Promise<Outcome> {
    return succeeding(
      this.pulumi('up', '--yes', '--skip-preview', '--refresh', '--expect-no-changes'),
    );
  }

  remove(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Installs the operator and the plugin from the GitOps tree, unless an earlier test has. */
export async function installOperators(): Promise<void> {
  if (await get('cnpg-system', 'deployment', 'barman-cloud')) return;
  const project = new Project('platform', {
    ...PLATFORM,
    name: 'platform',
    stores: { main: { kind: 'in-cluster' } },
    databases: {
      unused: { namespace: 'unused', postgres: '17.10', storage: '1Gi', backup: { store: 'main' } },
    },
  });
  await succeeding(project.keelson('synth', ['--out', project.folder]));
  for (const unit of ['cloudnative-pg', 'barman-cloud']) {
    await kubectl(['apply', '--server-side', '-k', path.join(project.folder, 'platform', unit)]);
  }
  // It exits 2, since the namespaces of the unused database and store do not exist.
  await project.keelson('secrets');
  await eventually('the operator and the plugin run', () =>
    succeeding(
      tryKubectl(['-n', 'cnpg-system', 'wait', '--for=condition=Available', 'deployment', '--all']),
    ),
  );
  project.remove();
}
