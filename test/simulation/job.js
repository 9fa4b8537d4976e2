import { campaign } from "./campaign.js";
import { loadProduct } from "./product.js";

export async function runCampaign(options) {
  return campaign(await loadProduct(), options);
}
