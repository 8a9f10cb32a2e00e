const S3_HOST =
  /(^|\.)s3(-[-\w]+)?(\.dualstack)?(\.[-\w]+)?(\.vpce)?\.(amazonaws\.com(\.cn)?|api\.aws)\.?$/;

/** A load balancer in front of another store may be in the same domain. */
export function isAmazonS3(endpoint: string): boolean {
  return S3_HOST.test(URL.parse(endpoint)?.hostname ?? '');
}
