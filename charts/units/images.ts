import type { ImagePull } from '../../upstream/kubernetes/pod-settings';
import type { Environment } from '../schema/environment';

// A colon before a slash starts a registry's port, not a tag.
const VERSION = /[:@][^/]*$/;
const BOUNDARY = /^(\/|[:@][^/]*$|$)/;

/** Applies `images.replace`. A prefix counts only where it ends at a slash, a tag or a digest. */
export function replaceImage({ images }: Environment, image: string): string {
  const [longest] = Object.entries(images.replace)
    .map((pair) => pair.map((name) => name.replace(/\/+$/, '')))
    .filter(([from = '']) => image.startsWith(from) && BOUNDARY.test(image.slice(from.length)))
    .sort(([one = ''], [other = '']) => other.length - one.length);
  const [from = '', to = ''] = longest ?? [];
  const rest = image.slice(from.length);
  const replacesTag = /^[:@]/.test(rest) && VERSION.test(to);
  return replacesTag ? to : to + rest;
}

export function imagePull({ images }: Environment): ImagePull {
  return { policy: images.pullPolicy, secrets: images.pullSecrets };
}
