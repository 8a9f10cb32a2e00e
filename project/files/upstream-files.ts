import { CORE_SCHEMA, loadAll } from 'js-yaml';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import * as z from 'zod';
import { type BundleReference, patchBundle } from '../../constructs/base/upstream-bundle';
import type { Manifest } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { UserError } from '../../core/problem';
import { dispatcherFor } from '../network/proxy';
import type { LoadedEnvironment } from './load-environment';
import { asJson, replaceFiles } from './replace-files';
import { readStored } from './stored-file';

const LOCK_FILE = 'upstream.lock';
const lockFormat = z.object({ version: z.literal(1), sha256: z.record(z.string(), z.string()) });

export interface UpstreamSource {
  readonly lockFile: string;
  readonly cache: string;
  readonly mirror?: string;
}

export function upstreamSource({ file, rendering }: LoadedEnvironment): UpstreamSource {
  const { mirror } = rendering.environment;
  const folder = path.dirname(file);
  const caches = process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache');
  return {
    lockFile: path.join(folder, LOCK_FILE),
    cache: path.join(caches, 'keelson'),
    mirror: mirror === undefined ? undefined : path.resolve(folder, mirror),
  };
}

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

function lockedHashes({ lockFile }: UpstreamSource): Record<string, string> {
  return readStored(lockFile, lockFormat)?.sha256 ?? {};
}

function verified(source: UpstreamSource, url: string, origin: string, text: string): string {
  const locked = lockedHashes(source)[url];
  if (locked === undefined || locked === sha256(text)) return text;
  throw new UserError(
    `${origin}: its SHA-256 is ${sha256(text)}, but ${source.lockFile} has ${locked}; ` +
      'find out why it changed, and remove that line only if you trust the new file',
  );
}

function readMirrored(source: UpstreamSource, bundle: BundleReference): string {
  const file = path.join(source.mirror ?? '', bundle.mirrorPath);
  if (!fs.existsSync(file)) {
    throw new UserError(
      `mirror: ${file} is missing; save ${bundle.url} there, or use a version that the mirror has`,
    );
  }
  return verified(source, bundle.url, file, fs.readFileSync(file, 'utf8'));
}

/** undici's own list lacks the timeouts, and a name server that did not answer. */
const PASSING = `ECONNRESET ECONNREFUSED ENOTFOUND ENETDOWN ENETUNREACH EHOSTDOWN EHOSTUNREACH EPIPE
  EAI_AGAIN ETIMEDOUT UND_ERR_SOCKET UND_ERR_CONNECT_TIMEOUT UND_ERR_HEADERS_TIMEOUT
  UND_ERR_BODY_TIMEOUT`.split(/\s+/);

async function download(url: string): Promise<string> {
  // Loaded here, since rendering imports this file and never downloads.
  const { fetch, RetryAgent } = await import('undici');
  const dispatcher = new RetryAgent(await dispatcherFor(new URL(url)), {
    maxRetries: 2,
    throwOnError: false,
    errorCodes: PASSING,
  });
  try {
    const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(360_000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return await response.text();
  } catch (error) {
    const { cause, message } = error as Error;
    throw new UserError(
      `cannot download ${url}: ${String(cause ?? message)}; check the version, or set "mirror"`,
    );
  } finally {
    await dispatcher.destroy();
  }
}

async function readUpstream(source: UpstreamSource, bundle: BundleReference): Promise<string> {
  if (source.mirror) return readMirrored(source, bundle);
  const locked = lockedHashes(source)[bundle.url];
  const cached = locked && path.join(source.cache, `${locked}.yaml`);
  if (cached && fs.existsSync(cached)) {
    const text = fs.readFileSync(cached, 'utf8');
    if (sha256(text) === locked) return text;
  }
  const text = verified(source, bundle.url, bundle.url, await download(bundle.url));
  try {
    fs.mkdirSync(source.cache, { recursive: true });
    replaceFiles(new Map([[path.join(source.cache, `${sha256(text)}.yaml`), text]]));
  } catch {
    // A read-only home folder, as in many CI containers, costs only another download.
  }
  return text;
}

function parseManifests(text: string): Manifest[] | undefined {
  try {
    const documents = loadAll(text, null, { schema: CORE_SCHEMA }).filter(Boolean);
    const valid = documents.every((item) => isFields(item) && item.kind && item.metadata);
    return valid && documents.length > 0 ? (documents as Manifest[]) : undefined;
  } catch {
    return undefined;
  }
}

function patchedObjects(bundle: BundleReference, text: string): Manifest[] {
  const objects = parseManifests(text);
  if (!objects) {
    throw new UserError(
      `${bundle.url}: holds no Kubernetes objects; check the mirror or the proxy`,
    );
  }
  try {
    return patchBundle(bundle, objects);
  } catch (error) {
    throw new UserError((error as Error).message);
  }
}

/**
 * A mirrored file as it is. Its patches are tried, since kustomize skips one that selects nothing.
 */
export function mirroredText(source: UpstreamSource, bundle: BundleReference): string {
  const text = readMirrored(source, bundle);
  patchedObjects(bundle, text);
  return text;
}

/** A bundle's objects with our patches. The first reading pins its hash in the lock file. */
export async function bundleObjects(
  source: UpstreamSource,
  bundle: BundleReference,
): Promise<Manifest[]> {
  const text = await readUpstream(source, bundle);
  const objects = patchedObjects(bundle, text);
  const hashes = lockedHashes(source);
  if (!hashes[bundle.url]) {
    const entries = Object.entries({ ...hashes, [bundle.url]: sha256(text) }).sort();
    const lock = { version: 1, sha256: Object.fromEntries(entries) };
    replaceFiles(new Map([[source.lockFile, asJson(lock)]]));
  }
  return objects;
}

export type BundleReader = (bundle: BundleReference) => Promise<Manifest[]>;

/** Reads each bundle once, however often it is asked. */
export function bundleReader(source: UpstreamSource): BundleReader {
  const bundles = new Map<BundleReference, Promise<Manifest[]>>();
  return (bundle) => {
    const objects = bundles.get(bundle) ?? bundleObjects(source, bundle);
    bundles.set(bundle, objects);
    return objects;
  };
}
