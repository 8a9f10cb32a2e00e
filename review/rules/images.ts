// What a database loses, beyond a restart, when it moves to another image.
import { KINDS, type Manifest } from '../../core/manifest';
import { fieldsAt, valueAt } from '../../core/path';
import { imageTag } from '../../upstream/cnpg/cluster-manifest';
import { contentsOf, distributionOf, imageOf, namedDistribution } from '../../upstream/cnpg/images';
import type { Comparison } from '../comparison';
import { type Edit, inWords } from '../edit';
import { majorOf } from './versions';

const LOCALES = ['locale', 'localeCollate', 'icuLocale'];

/** Only what the operator initialised, and by bytes, is known to sort alike in every image. */
function sortsByBytes(comparison: Comparison, { before, title }: Edit): boolean {
  if (!valueAt(before, 'spec.bootstrap.initdb')) return false;
  const databases = comparison.partsOf(title, KINDS.database).map((edit) => edit.before);
  return [
    fieldsAt(before, 'spec.bootstrap.initdb'),
    ...databases.map((database) => fieldsAt(database, 'spec')),
  ].every((settings) => LOCALES.every((key) => /^(C|POSIX)$/.test(String(settings[key] ?? 'C'))));
}

function reviewDistribution(comparison: Comparison, edit: Edit, was: string, is: string): void {
  const [from, to] = [distributionOf(was), distributionOf(is)];
  if (from === to || imageTag(was) === imageTag(is)) return;
  const move = `from ${from ?? 'an unknown distribution'} to ${to ?? 'an unknown distribution'}`;
  const isUpgrade = (majorOf(edit.after) ?? NaN) > (majorOf(edit.before) ?? NaN);
  if (isUpgrade && from && to) {
    const fault = 'A major upgrade runs the old programs in the new image, so it cannot also go';
    const advice = 'Change the distribution in a change of its own.';
    const isNamed = namedDistribution(was) && namedDistribution(is);
    // A mirror may keep anything under a bare tag, so that alone stops no change.
    const bare = isNamed ? '' : " CloudNativePG's tags that name no distribution are bullseye.";
    edit.report({
      risk: isNamed ? 'refused' : 'disruption',
      message: `${fault} ${move}.${bare}`,
      advice,
    });
  } else if (!sortsByBytes(comparison, edit)) {
    edit.report({
      risk: 'durability',
      message:
        `The ${edit.title} moves ${move}, whose C library and ICU may sort text differently. ` +
        'Indexes on text with a collation other than C then miss rows and admit duplicates.',
      advice:
        'Straight afterwards, run REINDEX on those indexes, and then ALTER DATABASE … REFRESH ' +
        'COLLATION VERSION.',
    });
  }
}

function lostContents({ before, after, title }: Edit, was: string, is: string): string | undefined {
  const [old, next] = [
    contentsOf(was, majorOf(before) ?? NaN),
    contentsOf(is, majorOf(after) ?? NaN),
  ];
  if (!old || !next || old.flavour === next.flavour) return undefined;
  const lost = [
    ...old.extensions.filter((name) => !next.extensions.includes(name)),
    ...(next.flavour === 'minimal' ? ['every locale but C'] : []),
  ];
  return lost.length > 0
    ? `The ${title} moves to the ${next.flavour} image, which lacks ${inWords(lost)}. Whatever uses one of those fails.`
    : undefined;
}

export function reviewImages(comparison: Comparison): void {
  const catalogs = comparison.edits.filter(({ object }) => object.kind.endsWith('ImageCatalog'));
  const [old, next] = (['before', 'after'] as const).map((side): Manifest[] =>
    catalogs.flatMap((edit) => edit[side] ?? []),
  );
  for (const edit of comparison.ofKind(KINDS.cluster, 'change')) {
    const [was, is] = [imageOf(edit.before, old), imageOf(edit.after, next)];
    if (!was || !is || was === is) continue;
    reviewDistribution(comparison, edit, was, is);
    const message = lostContents(edit, was, is);
    if (message) edit.report({ risk: 'disruption', message });
  }
}
