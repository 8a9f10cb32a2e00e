// CEL for the one change that may give a live Cluster another archive.

/** From the catalog reference or the image's tag, and 0 when neither says. */
export const majorOf = (object: string): string =>
  `(has(${object}.spec.imageCatalogRef) ? ${object}.spec.imageCatalogRef.major : ` +
  `int('0' + ${object}.spec.?imageName.orValue('').split('@')[0]` +
  ".find(':[0-9]{1,3}[^/:]*$').find('[0-9]{1,3}')))";
