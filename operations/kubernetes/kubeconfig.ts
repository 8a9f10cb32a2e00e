import type { KubeConfig } from '@kubernetes/client-node';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { suggest, UserError } from '../../core/problem';
import { loadClient } from './client';

const ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** A pipe has no size. */
function hasContent(file: string): boolean {
  const found = fs.statSync(file, { throwIfNoEntry: false });
  return found !== undefined && (found.size > 0 || found.isFIFO());
}

/** As kubectl reads a list: it skips a file that is missing or empty, and the first name wins. */
function loadListed(config: KubeConfig, files: readonly string[], empty: () => KubeConfig): void {
  const parts = files.filter(hasContent).map((file) => {
    const part = empty();
    part.loadFromFile(file);
    return part;
  });
  if (parts.length === 0) throw new Error('it is empty or does not exist; check KUBECONFIG');
  config.clusters = parts.flatMap(({ clusters }) => clusters);
  config.users = parts.flatMap(({ users }) => users);
  config.contexts = parts.flatMap(({ contexts }) => contexts);
}

/** `text` is a whole kubeconfig, in place of the user's own. Never falls back to the current context. */
export async function loadKubeconfig(context: string, text?: string): Promise<KubeConfig> {
  const { KubeConfig } = await loadClient();
  const config = new KubeConfig();
  const listed = process.env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
  const origin = text === undefined ? 'KUBECONFIG' : 'the "kubeconfig" of the Environment';
  try {
    if (text !== undefined) config.loadFromString(text);
    else if (listed.length > 0) loadListed(config, listed, () => new KubeConfig());
    else config.loadFromDefault();
  } catch (error) {
    // The client reads fields of whatever the file holds, even of nothing.
    const why =
      error instanceof TypeError
        ? `it is empty or is no kubeconfig; check ${origin}`
        : (error as Error).message.split('\n')[0];
    throw new UserError(`cannot read the kubeconfig: ${why}`);
  }
  // Without any kubeconfig, the client makes up a context that leads to localhost.
  const known = config.contexts.map(({ name }) => name).filter((name) => name !== 'loaded-context');
  if (!known.includes(context)) {
    const fix = known.length > 0 ? suggest(context, known) : `it has none, so check ${origin}`;
    throw new UserError(`target.context: "${context}" is not in the kubeconfig; ${fix}`);
  }
  config.setCurrentContext(context);
  return config;
}

/** The service account of the pod that this runs in. No kubeconfig is read. */
export async function loadPodAccount(): Promise<KubeConfig> {
  if (!process.env.KUBERNETES_SERVICE_HOST || !fs.existsSync(ACCOUNT_TOKEN)) {
    throw new UserError('found no service account; run this in a pod that mounts its token');
  }
  const { KubeConfig } = await loadClient();
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}
