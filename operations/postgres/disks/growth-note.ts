// What growth leaves on a claim, for the next run and for `status` and `doctor`.
import * as z from 'zod';
import type { Fields } from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import { ANNOTATIONS } from '../../../core/names';
import type { Claim } from '../../../upstream/kubernetes/objects';
import type { Live } from '../../kubernetes/api';

const format = z.object({
  grownAt: z.string().optional(),
  /** It has to grow and cannot. Gone once it has room. */
  obstacle: z.string().optional(),
  /** What held WAL back when it last had to grow. */
  causes: z.array(z.string()).optional(),
});

export type GrowthNote = z.output<typeof format>;

/** A damaged note must not keep a disk from growing, so it reads as none. */
export function noteOn({ metadata }: Claim): GrowthNote {
  try {
    return format.parse(JSON.parse(metadata.annotations?.[ANNOTATIONS.growth] ?? '{}'));
  } catch {
    return {};
  }
}

/** The patch that writes the note, and asks for a size. It lands only on the claim as it was read. */
export function noting({ metadata }: Live<Claim>, note: GrowthNote, storage?: string): Fields {
  const annotations = { [ANNOTATIONS.growth]: unlessEmpty(note) ? JSON.stringify(note) : null };
  return {
    metadata: { resourceVersion: metadata.resourceVersion, annotations },
    ...(storage && { spec: { resources: { requests: { storage } } } }),
  };
}
