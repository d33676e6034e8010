// Pictures on the page.

import { gallery } from "./elements.js";

export default () => gallery(60, (where, isTruncated) => (isTruncated ? "png_truncated" : where ? "png_where" : "png"));
