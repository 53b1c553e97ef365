// direct_form.v, pipelined as a careful designer would, with the delayed update that this needs:
//
//   W(k+1) = W(k) + 2^-MU (I - y(k-D) y(k-D)^T),   D = 9 + log2(N) while in_valid stays high
//
// Every multiplier has a register before it and two after it, as in the generated core, and every
// adder has a clock to itself. Formats and ports are direct_form's. N is a power of two.
module pipelined_form #(
    parameter N  = 4,
    parameter MU = 10
) (
    input  wire            clk,
    input  wire            rst,
    input  wire            in_valid,
    input  wire [16*N-1:0] x,
    output wire            out_valid,
    output reg  [16*N-1:0] y
);
    localparam SW = 34 + $clog2(N);
    localparam Y_AT = 5 + $clog2(N); // clocks from x_r to y

    reg  [16*N-1:0] x_r;
    reg  [Y_AT+4:0] valid;
    wire [17:0]     w [0:N*N-1];

    always @(posedge clk) begin
        x_r   <= x;
        valid <= rst ? 0 : {valid[Y_AT+3:0], in_valid};
    end
    assign out_valid = valid[Y_AT];

    genvar i, j;
    generate
        for (i = 0; i < N; i = i + 1) begin : row
            for (j = 2*N - 1; j >= 1; j = j - 1) begin : node
                reg signed [SW-1:0] s;
                if (j >= N) begin : leaf
                    reg signed [17:0] a;
                    reg signed [15:0] b;
                    reg signed [33:0] p;
                    always @(posedge clk) begin
                        a <= w[i*N + j-N];
                        b <= x_r[16*(j-N) +: 16];
                        p <= a * b;
                        s <= p;
                    end
                end else begin : add
                    always @(posedge clk) s <= node[2*j].s + node[2*j+1].s;
                end
            end
            reg signed [SW-1:0] r;
            wire fits = (&r[SW-1:29]) | ~(|r[SW-1:29]);
            always @(posedge clk) begin
                r <= node[1].s + (1 << 13);
                y[16*i +: 16] <= fits ? r[29:14] : {r[SW-1], {15{~r[SW-1]}}};
            end
        end

        for (i = 0; i < N; i = i + 1) begin : wi
            for (j = i; j < N; j = j + 1) begin : wj
                localparam signed [32:0] ONE = (i == j) ? 1 << 24 : 0;

                reg  signed [15:0]    a, b;
                reg  signed [31:0]    p, q;
                wire signed [32:0]    error = ONE + (1 << (MU-1)) - q;
                reg  signed [32-MU:0] change;
                reg  signed [27:0]    acc;
                wire signed [28:0]    sum = acc + change;

                always @(posedge clk) begin
                    a      <= y[16*i +: 16];
                    b      <= y[16*j +: 16];
                    p      <= a * b;
                    q      <= p;
                    change <= error[32:MU];
                    if (rst)
                        acc <= ONE[27:0];
                    else if (valid[Y_AT+4])
                        acc <= (sum[28] == sum[27]) ? sum[27:0] : {sum[28], {27{~sum[28]}}};
                end

                assign w[i*N + j] = acc[27:10];
                if (i != j) begin : mirror
                    assign w[j*N + i] = acc[27:10];
                end
            end
        end
    endgenerate
endmodule
