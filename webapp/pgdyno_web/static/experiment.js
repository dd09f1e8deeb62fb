import { drawComparison } from "./comparison.js";
import { applyTheme } from "./theme.js";
import { drawTimeline } from "./timeline.js";

applyTheme();
document.querySelectorAll(".comparison").forEach(drawComparison);
document.querySelectorAll("#timeline").forEach(drawTimeline);
