package lanes

// Interleave sets dst[i·count + k] = src[k·stride + i] for each k below count,
// which must divide the length of dst.
func Interleave(dst, src []float32, stride, count int) {
	n := len(dst) / count
	done := interleaveWide(dst, src, stride, count)
	for k := 0; k < count && done < n; k++ {
		for i, v := range src[k*stride+done : k*stride+n] {
			dst[(done+i)*count+k] = v
		}
	}
}
