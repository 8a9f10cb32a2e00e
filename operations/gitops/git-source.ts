import { CORE_SCHEMA, loadAll } from 'js-yaml';
import { execFile } from 'node:child_process';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { describeObject, type Manifest } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { ANNOTATIONS } from '../../core/names';
import type { MergeTest } from './controllers';

async function git(repository: string, ...args: string[]): Promise<string> {
  // A revision that this clone lacks, like a search that finds nothing, means not merged.
  const run = promisify(execFile)('git', ['-C', repository, ...args], { maxBuffer: 2 ** 28 });
  return run.then(
    ({ stdout }) => stdout,
    () => '',
  );
}

function identity(object: Manifest): string {
  return `${describeObject(object)} ${object.metadata.annotations?.[ANNOTATIONS.generation]}`;
}

function holdsCluster(text: string, cluster: Manifest): boolean {
  return loadAll(text, null, { schema: CORE_SCHEMA }).some(
    (item) =>
      isFields(item) && isFields(item.metadata) && identity(item as Manifest) === identity(cluster),
  );
}

/** Looks in a local clone, at the very revision that the reconciler would apply. A no has a reason. */
export function rendersCluster(
  repository: string,
  cluster: Manifest,
  explain: (reason: string) => void,
): MergeTest {
  const no = (reason: string): false => {
    explain(`not merged: ${reason}`);
    return false;
  };
  return async (source) => {
    if (!source)
      return no('the reconciler names no Git commit; check its source, and add --merged');
    for (const revision of source.revisions) {
      const commit = (
        await git(repository, 'rev-parse', '--verify', '--quiet', `${revision}^{commit}`)
      ).trim();
      if (!commit) continue;
      const folder = path.posix.join('/', source.path ?? '').slice(1);
      const search = ['grep', '-lzF', '--full-name', `kind: ${cluster.kind}`, commit];
      const found = await git(repository, ...search, '--', `:(top,literal)${folder}`);
      const files = found.split('\0').filter((file) => /\.ya?ml$/.test(file));
      for (const file of files)
        if (holdsCluster(await git(repository, 'show', file), cluster)) return true;
      return no(
        `the reconciler has commit ${commit}, whose folder /${folder} lacks the restored ${describeObject(cluster)}`,
      );
    }
    return no(
      `${path.resolve(repository)} is no Git clone with the reconciler's revision ${source.revisions.join(' or ')}`,
    );
  };
}
