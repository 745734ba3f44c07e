// Joins the photo, the viewer and the views. A view has a form and:
//   run(photo, api, send)   asks the daemon, and gives a result with a `size`, or null
//   present(photo, result)  updates its form, and gives any of {areas, remark, file, compared}
//   draw(context, result, opacity, drag)   paints over the photo
// and may have maskAt(result, point), dragged(points), and forget() for when the photo is replaced.
import { Api, timeTaken } from "./api.js";
import { curlCommand } from "./curl.js";
import { CutoutView } from "./cutout.js";
import { byId, milliseconds, offer, showCommand, showLegend } from "./panel.js";
import { onPhoto, openPhoto } from "./photo.js";
import { RefineView } from "./refine.js";
import { SegmentView } from "./segment.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer(byId("canvas"), {
  moved: showPointer,
  changed: draw,
  dragged: (points) => view.dragged?.(points),
});
const views = {
  segment: new SegmentView(refresh),
  refine: new RefineView(refresh, viewer),
  cutout: new CutoutView(refresh, viewer),
};

let view, photo, result, opening, running;

function draw() {
  viewer.draw((context, drag) => {
    if (photo.bitmap) context.drawImage(photo.bitmap, 0, 0);
    view.draw(context, result, byId("opacity").valueAsNumber, drag);
  });
  showPointer();
}

function showPointer() {
  const point = viewer.pointer;
  const name = point && result && view.maskAt?.(result, point).classAt(point)?.name;
  const place = point ? `${point.x}, ${point.y}` : "";
  byId("under-pointer").textContent = name ? `${name} at ${place}` : place;
}

function present() {
  const unseen = photo?.bitmap ? "" : " (this browser cannot show it)";
  byId("photo-name").textContent = photo ? photo.file.name + unseen : "";
  viewer.resize(result?.size ?? photo?.bitmap ?? null);
  byId("invitation").hidden = Boolean(viewer.size);
  const { areas = [], remark = "", file, compared } = view.present(photo, result);
  byId("sides").hidden = !compared;
  showLegend(areas);
  byId("remark").textContent = remark;
  byId("download").textContent = view.downloadLabel;
  offer(byId("download"), file);
  draw();
}

// Asks again for what the controls now say. A newer call ends an older one.
async function refresh() {
  running?.abort();
  running = new AbortController();
  const { signal } = running;
  const token = byId("token").value.trim();
  const api = new Api(token, signal);
  let request, response, fresh, error;
  async function send(sent) {
    request = sent;
    response = await api.send(request);
    return response;
  }

  byId("status").textContent = "Working…";
  document.body.ariaBusy = "true";
  try {
    fresh = await view.run(photo, api, send);
  } catch (caught) {
    error = caught;
  }
  if (signal.aborted) return;

  result = fresh;
  byId("error").textContent = error?.message ?? "";
  byId("token").ariaInvalid = String(Boolean(error?.wantsToken));
  byId("status").textContent = result ? `segd took ${milliseconds(timeTaken(response))}` : "";
  showCommand(request ? curlCommand(request, Boolean(token)) : "");
  offer(byId("scribbles"), request?.parts.scribbles);
  present();
  if (error?.wantsToken) byId("token").focus();
  else if (error) byId("error").scrollIntoView({ block: "nearest" });
  document.body.ariaBusy = "false";
}

function restart() {
  result = null;
  showCommand("");
  present();
  refresh();
}

function showView() {
  document.body.dataset.view = byId("views").elements.view.value;
  view = views[document.body.dataset.view];
  for (const other of Object.values(views)) other.form.hidden = other !== view;
  restart();
}

onPhoto(async (file) => {
  opening = file;
  const opened = await openPhoto(file);
  if (opening !== file) return;
  if (photo) for (const each of Object.values(views)) each.forget?.();
  photo = opened;
  restart();
});

for (const { form } of Object.values(views)) {
  form.addEventListener("input", present);
  form.elements.other.addEventListener("change", refresh);
}
document.addEventListener("submit", (event) => event.preventDefault());
byId("views").addEventListener("change", showView);
byId("token").addEventListener("change", refresh);
byId("opacity").addEventListener("input", draw);
showView();
