import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import type { EnvironmentFile } from '../../charts/environment/define-environment';
import type { Fields } from '../../core/manifest';
import { merge } from '../../core/merge';
import { slug } from '../../core/names';
import type { LoadedEnvironment } from '../../project/files/load-environment';
import { upstreamSource } from '../../project/files/upstream-files';
import { announce, runShown } from './programs';

// Not the clone's Pulumi.k3d.yaml, which may hold the salt of another passphrase.
const STACK_SETTINGS = 'config:\n  pulumi:disable-default-providers:\n    - kubernetes\n';

const FIX = 'put right what it reports above, then run the demo again to carry on';

function writeOnce(file: string, text: string): void {
  if (!fs.existsSync(file)) fs.writeFileSync(file, text, { mode: 0o600 });
}

/** The clone's Pulumi program in a folder of its own, so that Pulumi writes to no tracked file. */
export class LocalStack {
  readonly name: string;
  readonly folder: string;
  /** The environment as deployed, which is what `keelson` commands must be given. */
  readonly environmentFile: string;

  constructor(
    private readonly clone: string,
    readonly loaded: LoadedEnvironment,
    readonly context: string,
  ) {
    this.name = loaded.rendering.environment.name;
    this.folder = path.resolve('.keelson', 'demo', slug(context));
    this.environmentFile = path.join(this.folder, 'stacks', `${this.name}.json`);
  }

  /** State from an earlier cluster would make Pulumi skip the waits that it has done once. */
  forget(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  /** The restores of an earlier run, as changes for `up`: a history only grows. */
  history(): Fields | undefined {
    if (!fs.existsSync(this.environmentFile)) return undefined;
    const { databases = {} } = JSON.parse(
      fs.readFileSync(this.environmentFile, 'utf8'),
    ) as EnvironmentFile;
    const restored = this.loaded.rendering.databases.flatMap(({ name, history }) => {
      const restores = databases[name]?.restores ?? [];
      return restores.length >= history.length ? [[name, { restores }] as const] : [];
    });
    return restored.length > 0 ? { databases: Object.fromEntries(restored) } : undefined;
  }

  /** Deploys the environment, with `changes` merged into it. */
  up(changes: Fields = {}): void {
    this.layOutProject();
    this.writeEnvironment(changes);
    this.pulumi('stack', 'select', this.name, '--create', '--secrets-provider', 'passphrase');
    this.pulumi('up', '--stack', this.name, '--yes', '--skip-preview');
  }

  /** Shows a command and its output. Returns what it printed as its result. */
  keelson(command: string, ...args: string[]): string {
    const words = [command, path.relative('', this.environmentFile), ...args];
    announce(`npx keelson ${words.join(' ')}`);
    const keelson = path.join(this.clone, 'bin', 'keelson.js');
    const output = runShown(process.execPath, [keelson, ...words], FIX, {
      stdio: ['ignore', 'pipe', 2],
    });
    console.error(output);
    return output;
  }

  private layOutProject(): void {
    const { clone, folder } = this;
    fs.mkdirSync(path.dirname(this.environmentFile), { recursive: true });
    for (const name of ['node_modules', 'dist', 'bin']) {
      // Made anew, since the clone may have moved.
      const link = path.join(folder, name);
      if (fs.lstatSync(link, { throwIfNoEntry: false })) fs.unlinkSync(link);
      fs.symlinkSync(path.join(clone, name), link, 'junction');
    }
    for (const name of ['package.json', 'Pulumi.yaml', 'pulumi-program.js']) {
      fs.copyFileSync(path.join(clone, name), path.join(folder, name));
    }
    writeOnce(path.join(folder, `Pulumi.${this.name}.yaml`), STACK_SETTINGS);
    writeOnce(path.join(folder, 'passphrase'), randomBytes(24).toString('hex'));
  }

  private writeEnvironment(changes: Fields): void {
    // The mirror and the lock file are found from the environment file, which is moving.
    const { mirror, lockFile } = upstreamSource(this.loaded);
    const changed = merge(this.loaded.input as Fields, changes);
    const environment = merge(changed, { target: { context: this.context }, mirror });
    fs.writeFileSync(this.environmentFile, `${JSON.stringify(environment, null, 2)}\n`);
    const moved = upstreamSource({ ...this.loaded, file: this.environmentFile });
    if (fs.existsSync(lockFile)) fs.copyFileSync(lockFile, moved.lockFile);
  }

  private pulumi(...args: string[]): void {
    const kubeconfigs = process.env.KUBECONFIG?.split(path.delimiter).filter(Boolean);
    const env = {
      ...process.env,
      KUBECONFIG: kubeconfigs?.map((file) => path.resolve(file)).join(path.delimiter),
      PULUMI_BACKEND_URL: `file://${this.folder}`,
      // It would win over the file.
      PULUMI_CONFIG_PASSPHRASE: undefined,
      PULUMI_CONFIG_PASSPHRASE_FILE: path.join(this.folder, 'passphrase'),
      PULUMI_SKIP_UPDATE_CHECK: 'true',
    };
    runShown('pulumi', [...args, '--non-interactive'], FIX, { cwd: this.folder, env });
  }
}
