/** The package's version. This layer reads no file, so a test keeps the two in step. */
export const KEELSON_VERSION = '0.1.0';
