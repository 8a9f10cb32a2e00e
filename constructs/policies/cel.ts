// CEL expressions that several admission policies use.

/** Empty when the object lacks it. */
export const annotation = (object: string, key: string): string =>
  `${object}.metadata.?annotations[?'${key}'].orValue('')`;

/** A Cluster's major version, from its catalog reference or image tag. 0 when neither says. */
export const majorOf = (object: string): string =>
  `(has(${object}.spec.imageCatalogRef) ? ${object}.spec.imageCatalogRef.major : ` +
  `int('0' + ${object}.spec.?imageName.orValue('').split('@')[0]` +
  ".find(':[0-9]{1,3}[^/:]*$').find('[0-9]{1,3}')))";
