// Samples, WAV files and base64.

export const RATE = 24000; // of the server's raw samples

export function concatenated(Kind, arrays) {
  const whole = new Kind(arrays.reduce((length, array) => length + array.length, 0));
  arrays.reduce((start, array) => (whole.set(array, start), start + array.length), 0);
  return whole;
}

export function wavOf(samples, rate) {
  const bytes = samples.byteLength;
  const [pcmMono, sixteenBits] = [0x10001, 0x100002];
  const sizes = (...numbers) => Uint32Array.from(numbers);
  const header = ["RIFF", sizes(36 + bytes), "WAVEfmt ", sizes(16, pcmMono, rate, 2 * rate, sixteenBits), "data"];
  return new Blob([...header, sizes(bytes), samples], { type: "audio/wav" });
}

export function samplesIn(base64) {
  return new Int16Array(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
}

export function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${blob.name} can no longer be read. Upload it again.`));
    reader.readAsDataURL(blob);
  });
}
