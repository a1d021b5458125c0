// Pictures that the comparison lays over a mark, each in the reference's standing frame.

function pixels(image) {
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, image.width, image.height).data;
}

function painted(width, height, colourAt) {
  const canvas = new OffscreenCanvas(width, height), image = new ImageData(width, height);
  for (let index = 0; index < width * height; index++) image.data.set(colourAt(index), 4 * index);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export function ink(print) {
  const grey = pixels(print);
  return painted(print.width, print.height, (index) => [255, 96, 24, 255 - grey[4 * index]]);
}

// `most` is shared by a search's candidates, so that their maps can be compared.
export function agreement(rows, most) {
  const values = rows.flat();
  return painted(rows[0].length, rows.length, (index) => {
    const share = Math.min(Math.max(values[index] / most, 0), 1);
    return [30 + 220 * share ** 3, 70 + 165 * share, 170 - 100 * share, 200 * Math.min(1, share * 4)];
  });
}

// Returns a function from the light's direction, in radians, to the shaded relief.
export function relief(depth) {
  const { width, height } = depth, grey = pixels(depth), at = (index) => (grey[4 * index] ?? 255) / 255;
  return (azimuth) => painted(width, height, (index) => {
    const across = 4 * (at(index + 1) - at(index - 1)), down = 4 * (at(index + width) - at(index - width));
    const lit = (0.8 * (across * Math.cos(azimuth) + down * Math.sin(azimuth)) + 0.6) / Math.hypot(across, down, 1);
    const value = 255 * (0.2 + 0.85 * Math.max(lit, 0)) * (1 - 0.4 * at(index));
    return [value, value, value, at(index) < 1 ? 255 : 0];
  });
}
