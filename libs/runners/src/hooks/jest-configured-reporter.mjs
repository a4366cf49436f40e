// Starts one of the user's reporters with its options. The line that declares them goes above.
import { pathToFileURL } from "url";

const module = await import(pathToFileURL(file).href);
const Reporter = module.default.default ?? module.default;

export default class extends Reporter {
  /** @param {object} config @param {object} _ @param {object} context */
  constructor(config, _, context) {
    super(config, options, context);
  }
}
