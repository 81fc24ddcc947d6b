package kernel

const haveSIMD = false
