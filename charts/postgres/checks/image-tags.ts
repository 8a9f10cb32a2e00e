// Settings from which Keelson would compose a tag that upstream has not published.
import { type Problem, show } from '../../../core/problem';
import { withoutRepeats } from '../../checks/problems';
import { isFromWorklist } from '../../plans/declared-replica';
import type { Rendering } from '../../plans/rendering';
import type { Environment } from '../../schema/environment';
import { extensionOf, type ImageChoice, isFull, postgresImage } from '../postgres-image';

/** By major. Upstream began to build on Debian 13 in August 2025, and builds only current minors. */
const FIRST_ON_TRIXIE: Readonly<Record<string, number>> = { 13: 22, 14: 19, 15: 14, 16: 10, 17: 6 };

function tagProblems(environment: Environment, path: string, choice: ImageChoice): Problem[] {
  const { postgres, image } = choice;
  const [major = '', minor] = postgres.split('.');
  const extension = extensionOf(image);
  if (extension) {
    const { key, version } = extension;
    const at = `${path}.image.${key}`;
    if (isFull(version) && minor === undefined) {
      const short = version.split('.', 2).join('.');
      const fix = `give "postgres" a minor version, or write ${show(short)} here`;
      return [
        {
          path: at,
          message: `${show(version)} is published only with a minor version of PostgreSQL; ${fix}`,
        },
      ];
    }
    if (!isFull(version) && minor !== undefined) {
      const fault = `is published only with the newest PostgreSQL ${major}, so ${postgres} is not pinned`;
      const fix = `give the full version, such as "${version}.0", or set "postgres" to ${major}`;
      return [{ path: at, message: `${show(version)} ${fault}; ${fix}`, warning: true }];
    }
  }
  const first = FIRST_ON_TRIXIE[major] ?? 0;
  // A replacement that has a tag of its own stands for any version.
  const isComposed =
    (!image || extension) && postgresImage(environment, choice).endsWith('-standard-trixie');
  if (!isComposed || !(Number(minor) < first)) return [];
  const fix = `use ${major}.${first} or later, or name an image of that version in "image"`;
  return [
    { path: `${path}.postgres`, message: `${show(postgres)} has no image on Debian 13; ${fix}` },
  ];
}

export function checkImageTags({ environment, replicas }: Rendering): Problem[] {
  return [
    ...Object.entries(environment.databases).flatMap(([name, database]) =>
      tagProblems(environment, `databases.${name}`, database),
    ),
    ...withoutRepeats(
      replicas.flatMap((replica) => {
        const path = `${isFromWorklist(replica) ? 'worklist' : replica.path}.source`;
        return 'archive' in replica.source ? tagProblems(environment, path, replica.source) : [];
      }),
    ),
  ];
}
